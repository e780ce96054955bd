import { randomInt } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command, InvalidArgumentError, Option } from 'commander';
import { freePort } from '../test/servers/process.js';
import { BROKERS } from './brokers.js';
import { check, lastLine } from './checker.js';
import { DATABASES } from './databases.js';
import { strike } from './faults.js';
import { createLedgers, readLedgers } from './ledgers.js';
import { settle } from './operator.js';
import { Provider } from './provider.js';
import { Replica } from './replica.js';
import { SABOTAGES } from './services/sabotage.js';
import type { Setting } from './services/setting.js';
import { Shoppers } from './shoppers.js';

/** Shoppers wait while so many charges are behind, so that the faults hit the whole chain, and not only the shop. */
const MOST_CHARGES_BEHIND = 3000;
const OVERTIME_MS = 600_000;
const FINDINGS_SHOWN = 5;

function wholeNumber(text: string): number {
  if (/^\d{1,6}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('It must be a whole number below a million.');
}

const options = new Command('npm run chaos --')
  .option('--seconds <N>', 'how long faults strike; each kind does at least once', wholeNumber, 60)
  .option('--gap <ms>', 'the mean time between faults', wholeNumber, 1500)
  .option('--seed <S>', 'decides the orders and the faults (default: a random one)', wholeNumber)
  .addOption(new Option('--database <name>').choices(Object.keys(DATABASES)).default('postgres'))
  .addOption(new Option('--broker <name>').choices(Object.keys(BROKERS)).default('rabbitmq'))
  .addOption(new Option('--without <protection>', 'takes one out, so the run fails').choices(Object.keys(SABOTAGES)))
  .parse()
  .opts<Pick<Setting, 'database' | 'broker' | 'without'> & { seconds: number; gap: number; seed?: number }>();

// Servers and services are ended on exit.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(130));

const { seconds, gap, seed = randomInt(1_000_000), ...choices } = options;
const [database, broker] = [DATABASES[choices.database], BROKERS[choices.broker]];
const logFolder = mkdtempSync(join(tmpdir(), 'onceward-chaos-'));
console.log(`${choices.database} and ${choices.broker}, seed ${seed}. The services log to ${logFolder}`);

setTimeout(
  () => {
    console.log('The run hangs: a server or a service does not come back, or does not stop.');
    process.exit(1);
  },
  seconds * 1000 + OVERTIME_MS,
);

const [databaseServer, brokerServer] = await Promise.all([database.start(), broker.start()]);
const urls = { databaseUrl: databaseServer.url, brokerUrl: brokerServer.url };
await createLedgers(database, urls.databaseUrl);
const provider = new Provider();
const providerPort = await provider.start();
const shopPorts = [await freePort(), await freePort()];
const replicas = shopPorts.flatMap((port, replica) => [
  new Replica({ ...choices, ...urls, service: 'shop', replica, port }),
  new Replica({ ...choices, ...urls, service: 'warehouse', replica, port: providerPort }),
]);
await Promise.all(replicas.map((replica) => replica.start(logFolder)));

const startedAt = performance.now();
const shoppers = new Shoppers(shopPorts, seed);
function tell(news: string): void {
  console.log(`${((performance.now() - startedAt) / 1000).toFixed(1)} s, ${shoppers.purchases.length} orders: ${news}`);
}
const shopping = shoppers.shop(() => shoppers.cardOrders - provider.charges.length > MOST_CHARGES_BEHIND);
const struck = await strike(
  { replicas, database: databaseServer, broker: brokerServer, provider },
  { seconds, gap, seed },
  tell,
);
shoppers.stop();
await shopping;

tell('no more faults; waiting for the work to end');
const { resolved, retried, left } = await settle({ database, broker, provider, ...urls });
await Promise.all(replicas.map((replica) => replica.stop()));
// Only now does RabbitMQ count what was in hand.
const unjudged = await broker.backlog(urls.brokerUrl);
const ledgers = await readLedgers(database, urls.databaseUrl);
await Promise.all([databaseServer.stop(), brokerServer.stop()]);

const verdict = check({ ...ledgers, purchases: shoppers.purchases, charges: provider.charges });
if (left) verdict.wrong.push(`work is stuck: ${left}`);
if (unjudged > 0) verdict.wrong.push(`${unjudged} messages were never acknowledged`);
for (const { name, deaths } of replicas) if (deaths > 0) verdict.wrong.push(`${name} died by itself ${deaths} times`);

tell(`the operator resolved ${resolved} held charges, and retried ${retried} messages`);
console.log(`Faults: ${Array.from(struck, ([name, count]) => `${count} ${name}`).join(', ')}`);
const findings = (['lost', 'doubled', 'wrong'] as const).flatMap((kind) =>
  verdict[kind].slice(0, FINDINGS_SHOWN).map((finding) => `${kind}: ${finding}`),
);
for (const finding of findings) console.log(finding);
if (findings.length === 0) rmSync(logFolder, { recursive: true });
const faults = [...struck.values()].reduce((sum, count) => sum + count, 0);
console.log(lastLine(verdict, faults));
process.exit(findings.length > 0 ? 1 : 0);
