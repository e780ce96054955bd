import { writeFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { startMongo } from '../test/servers/mongodb.js';
import { startMysql } from '../test/servers/mysql.js';
import { queryOnce, startPostgres } from '../test/servers/postgres.js';
import { generatePrismaClients } from '../test/servers/prisma.js';
import { BROKERS } from './brokers/broker.js';
import { CONTENDERS } from './contender.js';
import { fillLargeDatabase } from './ledger.js';
import { measure, measureRelay } from './measure.js';
import { startDelayProxy } from './network.js';
import { DRAINERS } from './relays/drainer.js';
import { type Table, toMarkdown, toSvg } from './report.js';
import { SCENARIOS, type Scenario } from './scenarios.js';

const USAGE = `npm run bench -- [SCENARIO... | all] [--rounds 3] [--seconds 3] [--only hand,group] [--chart FILE.svg]
Scenarios: ${Object.keys(SCENARIOS).join(', ')}`;
const CHARTED = ['loopback', 'delayed', 'rabbitmq'];

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    rounds: { type: 'string' },
    seconds: { type: 'string' },
    only: { type: 'string' },
    chart: { type: 'string' },
  },
});
const isWanted = (name: string, { isLong }: Scenario): boolean =>
  positionals.length === 0 ? !isLong : positionals.includes(name) || positionals.includes('all');
const chosen = Object.entries(SCENARIOS).filter(([name, scenario]) => isWanted(name, scenario));
const isCount = (flag = '1'): boolean => /^[1-9]\d{0,2}$/.test(flag);
if (
  positionals.some((name) => name !== 'all' && !SCENARIOS[name]) ||
  !isCount(flags.rounds) ||
  !isCount(flags.seconds)
) {
  console.error(USAGE);
  process.exit(2);
}
// The servers are in process groups of their own, and are ended on exit.
process.on('SIGINT', () => process.exit(130));

// Logical decoding is for pg-transactional-outbox. Everything else is at its default, fsync included.
const postgres = await startPostgres({ wal_level: 'logical' });
const proxy = await startDelayProxy(postgres.url);
let recordBytes: number | undefined;

async function startStore({ store }: Scenario): Promise<{ url: string; stop(): unknown } | undefined> {
  if (store === 'mysql' || store === 'mariadb') return startMysql(store);
  return store === 'mongodb' ? startMongo() : undefined;
}

async function run(scenario: Scenario): Promise<Table> {
  const entrants = (scenario.entrants ?? []).filter(
    ({ contender }) => flags.only?.split(',').includes(contender) ?? true,
  );
  const { relays = [] } = scenario;
  if (entrants.some(({ isLarge }) => isLarge) && recordBytes === undefined) {
    recordBytes = await fillLargeDatabase(postgres.url);
    console.log(`A record takes ${recordBytes.toFixed(0)} bytes with its indexes.\n`);
  }
  const needsBroker =
    entrants.some(({ backlog }) => backlog) || relays.some(({ drainer }) => DRAINERS[drainer].usesRabbit);
  const broker = needsBroker ? await BROKERS[scenario.broker ?? 'rabbitmq']() : undefined;
  const store = await startStore(scenario);
  if (scenario.library === 'prisma') generatePrismaClients();
  const servers = {
    postgresUrl: postgres.url,
    storeUrl: store?.url ?? '',
    brokerUrl: broker?.url ?? '',
    delayedPort: proxy.port,
  };
  const turns = [
    ...entrants.map((entrant) => ({
      label: CONTENDERS[entrant.contender].label + (entrant.isLarge ? ', full table' : ''),
      take: () => measure(servers, scenario, entrant, Number(flags.seconds ?? scenario.seconds ?? 3)),
    })),
    ...relays.map((relay) => ({
      label: `${DRAINERS[relay.drainer].label}, ${relay.count.toLocaleString('en')}`,
      take: () => measureRelay(servers, relay),
    })),
  ];
  const table: Table = { title: scenario.title, lines: turns.map(({ label }) => ({ label, rounds: [] })) };
  try {
    // Interleaved, so that a slow minute of the machine falls on everybody.
    for (let round = 0; round < Number(flags.rounds ?? scenario.rounds ?? 3); round++) {
      for (const [index, { take }] of turns.entries()) table.lines[index]?.rounds.push(await take());
    }
  } finally {
    await Promise.all([broker?.stop(), store?.stop()]);
  }
  return table;
}

try {
  const [{ server_version: version }] = await queryOnce(postgres.url, 'show server_version');
  console.log(`${cpus().length} x ${cpus()[0]?.model}, Node ${process.versions.node}, PostgreSQL ${version}`);
  console.log(`A delayed round trip takes ${proxy.roundTripMs.toFixed(2)} ms. Each run's effects are checked.\n`);
  const charted: Table[] = [];
  for (const [name, scenario] of chosen) {
    const table = await run(scenario);
    console.log(`${toMarkdown(table)}\n`);
    if (CHARTED.includes(name)) charted.push(table);
  }
  if (flags.chart) writeFileSync(flags.chart, toSvg(charted));
} finally {
  proxy.close();
  await postgres.stop();
}
