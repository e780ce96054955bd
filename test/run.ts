import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { install } from './servers/install.js';
import { pulsarClientEnv, startElasticMq, startKafka, startPulsar } from './servers/jvm.js';
import { startMongo } from './servers/mongodb.js';
import { startMysql } from './servers/mysql.js';
import { startNats } from './servers/nats.js';
import { startPgBouncer, startPostgres } from './servers/postgres.js';
import { generatePrismaClients } from './servers/prisma.js';
import { startRabbit } from './servers/rabbitmq.js';
import { RECIPES, type ServerName } from './servers/recipes.js';
import { startCluster, startRedis } from './servers/redis.js';

// Usage: npm test -- [SUITE...] [Vitest's flags]. A suite is a folder of test/.

const SUITES: Record<string, { needs: ServerName[]; startsItsOwn?: true; onRequest?: true }> = {
  core: { needs: [] },
  sqlite: { needs: [] },
  pg: { needs: ['postgres'] },
  pgbouncer: { needs: ['postgres', 'pgbouncer'] },
  postgres: { needs: ['postgres'] },
  mysql: { needs: ['mysql', 'mariadb', 'nats'] },
  mongodb: { needs: ['mongodb', 'nats'] },
  orms: { needs: ['postgres', 'mysql'] },
  redis: { needs: ['valkey', 'redis7'] },
  http: { needs: ['postgres', 'valkey'] },
  browser: { needs: ['chromium'] },
  cli: { needs: ['postgres', 'mysql', 'mariadb', 'mongodb', 'valkey'] },
  otel: { needs: ['postgres', 'nats'] },
  rabbitmq: { needs: ['rabbitmq'] },
  kafka: { needs: ['kafka', 'postgres'] },
  pulsar: { needs: ['pulsar', 'pulsarClient', 'postgres'] },
  nats: { needs: ['nats', 'postgres'] },
  sqs: { needs: ['elasticmq', 'postgres'] },
  examples: { needs: ['postgres', 'rabbitmq'] },
  crash: { needs: ['postgres', 'rabbitmq'], startsItsOwn: true },
  chaos: { needs: ['postgres', 'rabbitmq'], startsItsOwn: true },
  testing: { needs: ['postgres', 'mysql', 'mongodb', 'valkey'] },
  formats: { needs: ['postgres', 'mysql', 'mongodb', 'valkey'] },
  limits: { needs: [] },
  docs: { needs: ['postgres', 'rabbitmq'] },
  // The whole store suite through each ORM, at each isolation level and in XA, of which the suites above run a part.
  matrix: { needs: ['postgres', 'pgbouncer', 'mysql', 'mariadb'], onRequest: true },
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

// No test kills a shared server, so none needs its disk.
const UNSYNCED = { fsync: 'off', full_page_writes: 'off', max_connections: 400 };

const starts = {
  postgres: shared.has('postgres') && (() => startPostgres(UNSYNCED)),
  mysql: shared.has('mysql') && (() => startMysql('mysql', { isSynced: false })),
  mariadb: shared.has('mariadb') && (() => startMysql('mariadb', { isSynced: false })),
  mongodb: shared.has('mongodb') && startMongo,
  rabbit: shared.has('rabbitmq') && startRabbit,
  redis: shared.has('valkey') && startRedis,
  cluster: ['redis', 'cli', 'testing'].some((name) => suites.includes(name)) && startCluster,
  kafka: shared.has('kafka') && startKafka,
  pulsar: shared.has('pulsar') && startPulsar,
  nats: shared.has('nats') && startNats,
  sqs: shared.has('elasticmq') && startElasticMq,
};
const servers = Object.fromEntries(
  await Promise.all(
    Object.entries(starts).flatMap(([name, start]) => (start ? [start().then((server) => [name, server])] : [])),
  ),
);
if (shared.has('pgbouncer')) servers.pgbouncer = await startPgBouncer(servers.postgres.url);

if (suites.includes('orms') || suites.includes('matrix')) generatePrismaClients();

let exitCode = 1;
if (suites.length > 0) {
  const vitest = spawn('vitest', ['run', ...suites.map((name) => `test/${name}/`), ...flags], {
    stdio: 'inherit',
    env: { ...process.env, ...(suites.includes('pulsar') && pulsarClientEnv()), TEST_SERVERS: JSON.stringify(servers) },
  });
  exitCode = (await once(vitest, 'exit'))[0] ?? 1;
}
await Promise.all(Object.values(servers).map((server) => server.stop()));

for (const server of missing) {
  const leftOut = wanted.filter((name) => SUITES[name].needs.includes(server));
  console.error(`Left out for want of ${server}: ${leftOut.join(', ')}. To get it, ${RECIPES[server].howToGet}.`);
}
process.exit(missing.length > 0 && process.env.CI === 'true' ? 1 : exitCode);
