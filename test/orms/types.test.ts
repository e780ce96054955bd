import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';

// Apart from test/core/types.test.ts, since it needs the Prisma clients that test/run.ts generates for this suite.

test('tx is each library’s own transaction, typed with the application’s schema', () => {
  const flags = '--ignoreConfig --noEmit --strict --skipLibCheck --module nodenext --target es2023 --types node';
  const { status, stdout } = spawnSync('tsc', [...flags.split(' '), 'test/orms/types.fixture.ts'], {
    encoding: 'utf8',
  });
  expect([status, stdout]).toEqual([0, '']);
});
