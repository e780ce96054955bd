import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { install, RECIPES, type ServerName } from './servers/install.js';
import { startPgBouncer, startPostgres } from './servers/postgres.js';
import { startRabbit } from './servers/rabbitmq.js';
import { startCluster, startRedis } from './servers/redis.js';

// Usage: npm test -- [SUITE...] [Vitest's flags]. A suite is a folder of test/.

const SUITES: Record<string, { needs: ServerName[]; startsItsOwn?: true; onRequest?: true }> = {
  core: { needs: [] },
  sqlite: { needs: [] },
  pg: { needs: ['postgres'] },
  pgbouncer: { needs: ['postgres', 'pgbouncer'] },
  redis: { needs: ['valkey', 'redis7'] },
  http: { needs: ['postgres', 'valkey'] },
  browser: { needs: ['chromium'] },
  rabbitmq: { needs: ['rabbitmq'] },
  examples: { needs: ['postgres', 'rabbitmq'] },
  crash: { needs: ['postgres', 'rabbitmq'], startsItsOwn: true },
  // It needs the npm registry, and compiles better-sqlite3 several times.
  package: { needs: [], onRequest: true },
};

const args = process.argv.slice(2);
const firstFlag = args.findIndex((arg) => arg.startsWith('-'));
const flags = firstFlag < 0 ? [] : args.splice(firstFlag);
const unknown = args.find((name) => !Object.hasOwn(SUITES, name));
if (unknown) {
  console.error(`There is no suite '${unknown}'. Choose from: ${Object.keys(SUITES).join(', ')}.`);
  process.exit(2);
}

const wanted = args.length > 0 ? args : Object.keys(SUITES).filter((name) => !SUITES[name].onRequest);
const missing = [...new Set(wanted.flatMap((name) => SUITES[name].needs))].filter((server) => !install(server));
const suites = wanted.filter((name) => !SUITES[name].needs.some((server) => missing.includes(server)));
const shared = new Set(suites.flatMap((name) => (SUITES[name].startsItsOwn ? [] : SUITES[name].needs)));

// The servers are in process groups of their own, and are ended on exit.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(130));

const [postgres, rabbit, redis, cluster] = await Promise.all([
  shared.has('postgres') ? startPostgres() : undefined,
  shared.has('rabbitmq') ? startRabbit() : undefined,
  shared.has('valkey') ? startRedis() : undefined,
  suites.includes('redis') ? startCluster() : undefined,
]);
const pgbouncer = postgres && shared.has('pgbouncer') ? await startPgBouncer(postgres.url) : undefined;

let exitCode = 1;
if (suites.length > 0) {
  const vitest = spawn('vitest', ['run', ...suites.map((name) => `test/${name}/`), ...flags], {
    stdio: 'inherit',
    env: { ...process.env, TEST_SERVERS: JSON.stringify({ postgres, pgbouncer, rabbit, redis, cluster }) },
  });
  exitCode = (await once(vitest, 'exit'))[0] ?? 1;
}
await Promise.all([postgres?.stop(), pgbouncer?.stop(), rabbit?.stop(), redis?.stop(), cluster?.stop()]);

for (const server of missing) {
  const leftOut = wanted.filter((name) => SUITES[name].needs.includes(server));
  console.error(`Left out for want of ${server}: ${leftOut.join(', ')}. To get it, ${RECIPES[server].howToGet}.`);
}
process.exit(missing.length > 0 && process.env.CI === 'true' ? 1 : exitCode);
