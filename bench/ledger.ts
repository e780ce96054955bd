import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { MongoClient } from 'mongodb';
import { createOnce } from 'onceward';
import { pgStore } from 'onceward/pg';
import pg from 'pg';
import { mysqlOnce } from '../test/servers/mysql.js';
import { queryOnce } from '../test/servers/postgres.js';
import { startCluster, startRedis } from '../test/servers/redis.js';
import { balanceChanges, isRefused, type Message, messageStream, type Workload } from './workload.js';

/** The business tables for one measurement. */
export interface Ledger {
  address: string;
  tally(): Promise<{ balances: number[]; entries: number }>;
  drop(): Promise<unknown>;
}

type Query = (sql: string) => Promise<Record<string, unknown>[]>;

const tallyBy =
  (query: Query): Ledger['tally'] =>
  async () => ({
    balances: (await query('select balance from accounts order by id')).map(({ balance }) => Number(balance)),
    entries: Number((await query('select count(*) as entries from ledger'))[0]?.entries),
  });

const LARGE_RECORDS = 10_000_000;

function tables({ accounts, isVersioned }: Workload, keyType: string): string {
  return `create table accounts (id integer primary key, balance bigint not null${isVersioned ? ', version bigint' : ''});
    create table ledger (message text not null, account integer not null, amount integer not null);
    create table processed (id ${keyType} primary key, result json);
    with recursive ids (id) as (select 0 union all select id + 1 from ids where id < ${accounts - 1})
    insert into accounts (id, balance) select id, 0 from ids;
    analyze accounts;`;
}

const inDatabase = (serverUrl: string, name: string): string => serverUrl.replace(/[^/]*$/, name);

export async function postgresLedger(serverUrl: string, workload: Workload, isLarge: boolean): Promise<Ledger> {
  const address = inDatabase(serverUrl, isLarge ? 'large' : 'bench');
  const query: Query = (sql) => queryOnce(address, sql);
  if (!isLarge) await queryOnce(serverUrl, 'create database bench');
  await query(tables(workload, workload.keyBytes ? 'text' : 'uuid'));
  // Nobody starts with another's dirty pages.
  await query('checkpoint');
  return {
    address,
    tally: tallyBy(query),
    drop: () =>
      isLarge ? query('drop table accounts, ledger, processed') : queryOnce(serverUrl, 'drop database bench'),
  };
}

export function sqliteLedger(workload: Workload): Ledger {
  const folder = mkdtempSync(join(tmpdir(), 'onceward-bench-'));
  const address = join(folder, 'bench.db');
  new Sqlite(address).exec(tables(workload, 'text')).close();
  return {
    address,
    tally: tallyBy(async (sql) => {
      const db = new Sqlite(address);
      const rows = db.prepare<[], Record<string, unknown>>(sql).all();
      db.close();
      return rows;
    }),
    drop: async () => rmSync(folder, { recursive: true }),
  };
}

export async function mysqlLedger(serverUrl: string, { accounts }: Workload): Promise<Ledger> {
  await mysqlOnce(
    serverUrl,
    `create database bench; use bench;
     create table accounts (id integer primary key, balance bigint not null);
     create table ledger (message text not null, account integer not null, amount integer not null);
     create table processed (id varbinary(36) primary key);
     insert into accounts values ${Array.from({ length: accounts }, (_, id) => `(${id}, 0)`)}`,
  );
  const address = `${serverUrl}/bench`;
  return {
    address,
    tally: tallyBy((sql) => mysqlOnce(address, sql)),
    drop: () => mysqlOnce(serverUrl, 'drop database bench'),
  };
}

export async function mongoLedger(serverUrl: string, workload: Workload): Promise<Ledger> {
  const address = `${serverUrl}/bench?directConnection=true`;
  const db = new MongoClient(address).db();
  const accounts = db.collection<{ _id: number; balance: number }>('accounts');
  await accounts.insertMany(Array.from({ length: workload.accounts }, (_, _id) => ({ _id, balance: 0 })));
  const [ledger] = await Promise.all([db.createCollection('ledger'), db.createCollection('processed')]);
  return {
    address,
    tally: async () => ({
      balances: (await accounts.find().sort('_id').toArray()).map(({ balance }) => balance),
      entries: await ledger.countDocuments(),
    }),
    drop: () => db.dropDatabase().then(() => db.client.close()),
  };
}

/** A fresh server, with an append-only file that is synced each second. It has no tables. */
export async function redisLedger(isCluster: boolean): Promise<Ledger> {
  const server = await (isCluster ? startCluster : startRedis)({ appendfsync: 'everysec' });
  return { address: server.url, tally: async () => ({ balances: [], entries: 0 }), drop: server.stop };
}

/** Ten million records with random ids, inserted in order of age; the older half has expired. Returns the bytes of each. */
export async function fillLargeDatabase(serverUrl: string): Promise<number> {
  await queryOnce(serverUrl, 'create database large');
  const pool = new pg.Pool({ connectionString: inDatabase(serverUrl, 'large') });
  const once = createOnce({ name: 'bench', store: pgStore(pool), cleanup: false });
  await once.migrate();
  await once.close();
  const keepMs = 30 * 24 * 3600 * 1000;
  await pool.query(
    `insert into onceward_records (id, operation, created_at, expires_at, fingerprint)
     select gen_random_uuid(), 1, at - ${keepMs}, at, gen_random_uuid()
     from generate_series(1, ${LARGE_RECORDS}) n, lateral (select ${Date.now()} + (n - ${LARGE_RECORDS / 2}) * 250::bigint as at) t`,
  );
  await pool.query('vacuum analyze onceward_records');
  const { rows } = await pool.query("select pg_total_relation_size('onceward_records') as bytes");
  await pool.end();
  return Number(rows[0].bytes) / LARGE_RECORDS;
}

type Streams = readonly { seed: number; sent: number }[];

function distinctMessages(workload: Workload, streams: Streams): Message[] {
  const messages = new Map<string, Message>();
  for (const { seed, sent } of streams) {
    const messageAt = messageStream(workload, seed);
    for (let index = 0; index < sent; index++) {
      const message = messageAt(index);
      if (!isRefused(message)) messages.set(message.id, message);
    }
  }
  return [...messages.values()];
}

export function checkCharges(workload: Workload, streams: Streams, charges: number): void {
  const { length } = distinctMessages(workload, streams);
  if (charges !== length) throw new Error(`The provider has ${charges} charges for ${length} messages.`);
}

/** Throws unless each message that was sent has been applied exactly once. */
export async function checkBalances(ledger: Ledger, workload: Workload, streams: Streams): Promise<void> {
  const expected = new Array<number>(workload.accounts).fill(0);
  const messages = distinctMessages(workload, streams);
  for (const [account, change] of messages.flatMap(balanceChanges))
    expected[account] = (expected[account] ?? 0) + change;
  const { balances, entries } = await ledger.tally();
  const wrong = expected.filter((balance, account) => balances[account] !== balance).length;
  if (wrong > 0 || entries !== messages.length) {
    throw new Error(
      `${wrong} balances are wrong, and the ledger has ${entries} entries for ${messages.length} messages.`,
    );
  }
}
