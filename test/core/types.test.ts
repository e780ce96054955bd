import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';

test('types flow from the schema and the driver to the handler and the result, with no casts', () => {
  const flags = '--ignoreConfig --noEmit --strict --skipLibCheck --module nodenext --target es2023 --types node';
  const fixtures = readdirSync('test/core').flatMap((name) =>
    name.endsWith('.fixture.ts') ? `test/core/${name}` : [],
  );
  const { status, stdout } = spawnSync('tsc', [...flags.split(' '), ...fixtures], {
    encoding: 'utf8',
  });
  expect([status, stdout]).toEqual([0, '']);
});
