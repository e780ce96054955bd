import { spawnSync } from 'node:child_process';
import { createOnce, type Store } from 'onceward';
import { webDashboard } from 'onceward/dashboard';
import { median } from '../report.js';
import { STORES } from './stores.js';
import { makeTrouble } from './trouble.js';

// Usage: npm run bench:operators -- [STORE...]

const ROUNDS = 5;
const KEY = 'page=key&operation=charge&part=first';
const PAGES = [
  'period=hour',
  'period=week',
  KEY,
  'page=parked',
  'page=parked&reason=early',
  'page=parked&consumer=imports',
].concat(['parked-message&id=3', 'unknown', 'runs', 'outbox', 'gaps', 'doctor'].map((page) => `page=${page}`));

async function medianMs(work: () => unknown): Promise<number> {
  const times: number[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    const startedAt = performance.now();
    await work();
    times.push(performance.now() - startedAt);
  }
  return Math.round(median(times));
}

async function measure(name: string): Promise<Record<string, number>> {
  const large = await STORES[name]?.();
  if (!large) throw new Error(`Choose from: ${Object.keys(STORES).join(', ')}.`);
  const once = createOnce({ name: 'bench', store: large.store as Store, logger: false, cleanup: false });
  await makeTrouble(once, large);
  const { parked, outbox } = await once.admin.status();
  if (parked.parked + parked.held + parked.early !== 100_000) throw new Error('Not every message has been parked.');

  const command =
    (...args: string[]) =>
    (): void => {
      const { stdout, stderr } = spawnSync(process.execPath, ['dist/cli/main.js', '--url', large.url, ...args], {
        encoding: 'utf8',
      });
      if (!stdout) throw new Error(stderr);
    };
  const times: Record<string, number> = {
    'admin.status()': await medianMs(() => once.admin.status()),
    'admin.explain()': await medianMs(() => once.admin.explain('charge', 'first')),
    'onceward --version': await medianMs(command('--version')),
    'onceward status': await medianMs(command('status')),
    'onceward explain': await medianMs(command('explain', 'charge', 'first')),
  };
  const pages = webDashboard(once, { authorize: () => true });
  for (const query of PAGES.filter((each) => outbox || each !== 'page=outbox')) {
    times[`?${query}`] = await medianMs(async () => {
      const response = await pages(new Request(`http://127.0.0.1/?${query}`));
      const text = await response.text();
      if (!response.ok) throw new Error(text);
    });
  }
  await once.close();
  await large.stop();
  return times;
}

// The servers are in process groups of their own, and are ended on exit.
process.on('SIGINT', () => process.exit(130));
for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(STORES)) {
  console.log(`${name}, medians of ${ROUNDS} in ms`);
  console.table(await measure(name));
}
