import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { createOnce, type LeaseStore, type Store } from 'onceward';
import type { Case } from './case.js';
import { CASES } from './cases/all.js';

// One case at each size, each on tables of its own. It prints a line of JSON for each size that it finishes.

export interface Sample {
  microsPerUnit: number;
  peakMb: number;
}

const [name, storeName, url] = process.argv.slice(2) as [string, string, string];

/** Each loads only its own driver. */
const CONNECT: Record<string, () => Promise<(prefix: string) => LeaseStore>> = {
  async postgres() {
    const [{ default: pg }, { pgStore }] = await Promise.all([import('pg'), import('onceward/pg')]);
    const pool = new pg.Pool({ connectionString: url });
    return (prefix) => pgStore(pool, { prefix });
  },
  async mysql() {
    const [{ default: mysql }, { mysqlStore }] = await Promise.all([import('mysql2'), import('onceward/mysql')]);
    const pool = mysql.createPool(url);
    return (prefix) => mysqlStore(pool, { prefix });
  },
  async mongodb() {
    const [{ MongoClient }, { mongodbStore }] = await Promise.all([import('mongodb'), import('onceward/mongodb')]);
    const db = new MongoClient(url).db();
    return (prefix) => mongodbStore(db, { prefix });
  },
  async sqlite() {
    const { sqliteStore } = await import('onceward/sqlite');
    return (prefix) => sqliteStore(url, { prefix });
  },
  async redis() {
    const [{ createClient }, { redisStore }] = await Promise.all([import('redis'), import('onceward/redis')]);
    const client = await createClient({ url }).connect();
    return (prefix) => redisStore(client, { prefix });
  },
};

const open = await (CONNECT[storeName] as (typeof CONNECT)[string])();
const { usual, run } = CASES[name] as Case;

async function measure(size: number, round: number): Promise<Sample> {
  const prefix = `w${process.pid}_${round}_`;
  const once = createOnce({ name: 'bench', store: open(prefix) as Store, logger: false, cleanup: false });
  await once.migrate();
  let elapsedMs = Number.NaN;
  await run({
    once,
    size,
    async command(...args) {
      const line = ['dist/cli/main.js', '--url', url, '--prefix', prefix, '--name', 'bench', ...args, '--json'];
      return JSON.parse((await promisify(execFile)(process.execPath, line)).stdout);
    },
    async timed(work) {
      const startedAt = performance.now();
      const result = await work();
      elapsedMs = performance.now() - startedAt;
      return result;
    },
  });
  await once.close();
  return { microsPerUnit: (elapsedMs * 1000) / size, peakMb: process.resourceUsage().maxRSS / 1024 };
}

// A relay's and a consumer's own timers may not keep the process alive.
setInterval(() => {}, 1000);
await measure(usual, 0); // the warm-up
for (const [round, size] of [Math.ceil(usual / 10), usual, usual * 10].entries()) {
  console.log(JSON.stringify(await measure(size, round + 1)));
}
process.exit(0);
