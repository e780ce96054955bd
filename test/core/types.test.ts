import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';

test('types flow from the schema and the driver to the handler and the result, with no casts', () => {
  const flags = '--ignoreConfig --noEmit --strict --skipLibCheck --module nodenext --target es2023 --types node';
  const { status, stdout } = spawnSync('tsc', [...flags.split(' '), 'test/core/types.fixture.ts'], {
    encoding: 'utf8',
  });
  expect([status, stdout]).toEqual([0, '']);
});
