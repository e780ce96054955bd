import { type ChildProcess, fork } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import {
  checkBalances,
  checkCharges,
  type Ledger,
  mongoLedger,
  mysqlLedger,
  postgresLedger,
  redisLedger,
  sqliteLedger,
} from './ledger.js';
import type { Measurement } from './measurement.js';
import type { RelayAssignment, RelayEntrant } from './relays/drainer.js';
import type { Assignment } from './runner.js';
import { type Entrant, type Scenario, workloadOf } from './scenarios.js';
import { LEDGER } from './workload.js';

export interface Servers {
  postgresUrl: string;
  /** The server of a scenario on MySQL, MariaDB or MongoDB. */
  storeUrl: string;
  brokerUrl: string;
  delayedPort: number;
}

const IN_FLIGHT = 256;
const WARM_UP_MS = 2000;

let lastSeed = 0;

/** One entrant's turn: a fresh ledger, a fresh process, and a check of the balances. */
export async function measure(
  servers: Servers,
  scenario: Scenario,
  entrant: Entrant,
  seconds: number,
): Promise<Measurement> {
  const { processes = 1, inFlight = IN_FLIGHT, broker = 'rabbitmq', partitions = 1 } = scenario;
  const workload = workloadOf(scenario);
  const ledger = await openLedger(servers, scenario, entrant);
  const database = scenario.isDelayed ? ledger.address.replace(/:\d+\//, `:${servers.delayedPort}/`) : ledger.address;
  const backlog = entrant.backlog
    ? {
        broker,
        url: servers.brokerUrl,
        name: `bench-${lastSeed}`,
        partitions,
        prefetch: inFlight,
        count: entrant.backlog,
      }
    : undefined;

  const seeds = Array.from({ length: processes }, () => ++lastSeed);
  if (backlog)
    await nextMessage(start('brokers/filler.js', { queue: backlog, count: backlog.count, workload, seed: lastSeed }));
  const runners = seeds.map((seed) => {
    const assignment: Assignment = {
      contender: entrant.contender,
      setting: { database, workload, framework: scenario.framework, library: scenario.library },
      seed,
      inFlight,
      warmUpMs: WARM_UP_MS,
      measureMs: seconds * 1000,
      backlog,
    };
    return start('runner.js', assignment);
  });
  await Promise.all(runners.map(nextMessage));
  for (const runner of runners) runner.send('go');
  const parts = (await Promise.all(runners.map(nextMessage))) as Measurement[];

  const all = (field: keyof Measurement): number[] => parts.map((part) => part[field]);
  const sum = (field: keyof Measurement): number => all(field).reduce((total, value) => total + value);
  const worst = (field: keyof Measurement): number => Math.max(...all(field));
  const streams = parts.map(({ sent }, index) => ({ sent, seed: seeds[index] as number }));
  if (scenario.isExternal) checkCharges(workload, streams, sum('charges'));
  else if (entrant.contender !== 'idle') await checkBalances(ledger, workload, streams);
  await ledger.drop();
  return {
    perSecond: sum('perSecond'),
    sent: sum('sent'),
    charges: sum('charges'),
    forgottenPerSecond: sum('forgottenPerSecond'),
    p50Ms: worst('p50Ms'),
    p99Ms: worst('p99Ms'),
    peakMb: worst('peakMb'),
  };
}

async function openLedger(
  servers: Servers,
  scenario: Scenario,
  { contender, isLarge = false }: Entrant,
): Promise<Ledger> {
  if (scenario.store === 'redis') return redisLedger(contender === 'externalCluster');
  const workload = workloadOf(scenario);
  if (scenario.library === 'mysql2') return mysqlLedger(servers.storeUrl, workload);
  if (scenario.library === 'mongodb') return mongoLedger(servers.storeUrl, workload);
  return scenario.store === 'sqlite' ? sqliteLedger(workload) : postgresLedger(servers.postgresUrl, workload, isLarge);
}

export async function measureRelay(servers: Servers, entrant: RelayEntrant): Promise<Measurement> {
  const ledger = await postgresLedger(servers.postgresUrl, LEDGER, false);
  const assignment: RelayAssignment = { ...entrant, database: ledger.address, rabbitUrl: servers.brokerUrl };
  const runner = start('relays/runner.js', assignment);
  const measurement = (await nextMessage(runner)) as Measurement;
  await ledger.drop();
  return measurement;
}

function start(module: string, assignment: object): ChildProcess {
  return fork(fileURLToPath(new URL(module, import.meta.url)), [JSON.stringify(assignment)]);
}

function nextMessage(runner: ChildProcess): Promise<unknown> {
  return new Promise((resolve, reject) => {
    runner.once('message', resolve).once('close', (code) => reject(new Error(`A contender exited with ${code}.`)));
  });
}
