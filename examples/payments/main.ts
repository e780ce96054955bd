import { access } from 'node:fs/promises';
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { createOnce, type Store } from 'onceward';
import { pgStore } from 'onceward/pg';
import { sqliteStore } from 'onceward/sqlite';
import pg from 'pg';
import { throughRabbit } from './broker.js';
import { defineDebit, OPENING_CENTS, type Query, TABLES } from './debit.js';
import { readDeliveries } from './deliveries.js';
import { countDeliveries, printable, printBalances, printParked } from './report.js';

// npm runs scripts in the package's folder, and names the user's own in INIT_CWD.
const { DATABASE_URL, AMQP_URL, SQLITE_PATH = 'payments.db', INIT_CWD = '.' } = process.env;
const [given] = process.argv.slice(2);
const file = given ? resolve(INIT_CWD, given) : fileURLToPath(new URL('deliveries.jsonl', import.meta.url));

async function run<Tx, Joinable>(store: Store<Tx, Joinable>, query: Query<Tx>): Promise<void> {
  const once = createOnce({ name: 'payments', store, logger: false });
  try {
    await once.migrate();
    await once.transaction(async (tx) => {
      for (const table of TABLES) await query(tx, table);
    });
    const debit = defineDebit(once, query);

    const printCounts = countDeliveries();
    if (AMQP_URL) await throughRabbit(AMQP_URL, readDeliveries(file), (source) => once.consume(source, debit));
    else await (await once.consume(readDeliveries(file), debit)).done;

    printCounts();
    await printParked(once.admin);
    printBalances(await once.transaction((tx) => query(tx, 'select * from accounts order by id')), OPENING_CENTS);
  } finally {
    await once.close();
  }
}

async function onPostgres(connectionString: string): Promise<void> {
  const pool = new pg.Pool({ connectionString });
  await run(pgStore(pool), async (tx, sql, parameters) => (await tx.query(sql, parameters)).rows).finally(() =>
    pool.end(),
  );
  console.log('\nRun it again: nothing is applied twice.');
}

async function onSqlite(path: string): Promise<void> {
  await run(sqliteStore(path), async (tx, sql, parameters = []) => {
    const statement = tx.prepare<[object], Record<string, unknown>>(sql);
    const numbered = Object.fromEntries(parameters.map((value, index) => [index + 1, value]));
    if (statement.reader) return statement.all(numbered);
    statement.run(numbered);
    return [];
  });
  console.log(
    '\nRun it again: nothing is applied twice. To start over, delete the SQLite file (payments.db by default).',
  );
}

// A reader such as `head` may stop listening before the report is over.
process.stdout.on('error', () => {});

try {
  await access(file);
  await (DATABASE_URL ? onPostgres(DATABASE_URL) : onSqlite(SQLITE_PATH));
} catch (error) {
  console.error(printable(error instanceof Error ? error.message || error : error));
  process.exitCode = 1;
}
