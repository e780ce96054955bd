import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';

/** Generating a client needs no schema engine, which Prisma would otherwise download. */
export function generatePrismaClients(): void {
  const env = { ...process.env, PRISMA_SCHEMA_ENGINE_BINARY: '/bin/true', CHECKPOINT_DISABLE: '1' };
  for (const name of ['postgres', 'mysql']) {
    if (existsSync(`test/orms/prisma/generated/${name}/client.ts`)) continue;
    execFileSync('node_modules/.bin/prisma', ['generate', '--schema', `test/orms/prisma/${name}.prisma`], {
      env,
      stdio: 'pipe',
    });
  }
}
