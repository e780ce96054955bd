import type { Database } from './databases.js';
import { SHOPPERS } from './orders.js';

export interface Entry {
  readonly order: number;
  readonly receipt: string;
}

/** The application's own tables. Each list is in the order of its writes. */
export interface Ledgers {
  readonly orders: readonly Entry[];
  readonly bookings: readonly Entry[];
  readonly payments: readonly Entry[];
  /** By shopper. */
  readonly spent: ReadonlyMap<number, number>;
}

const LISTS = ['orders', 'bookings', 'payments'] as const;
export type List = (typeof LISTS)[number];

/** No unique index: only onceward stands between a duplicate and a second row. */
export async function createLedgers(database: Database, url: string): Promise<void> {
  const shoppers = Array.from({ length: SHOPPERS }, (_, shopper) => `(${shopper}, 0)`);
  for (const sql of [
    ...LISTS.map((list) => `create table ${list} (line serial primary key, order_id integer, receipt varchar(40))`),
    'create table accounts (shopper integer primary key, spent bigint)',
    `insert into accounts values ${shoppers.join()}`,
  ]) {
    await database.query(url, sql);
  }
}

export const appendSql = (list: List): string => `insert into ${list} (order_id, receipt) values (?, ?)`;

export async function countEntries(database: Database, url: string, list: List): Promise<number> {
  return Number((await database.query(url, `select count(*) as entries from ${list}`))[0]?.entries);
}

export async function readLedgers(database: Database, url: string): Promise<Ledgers> {
  const read = async (list: List): Promise<Entry[]> =>
    (await database.query(url, `select order_id, receipt from ${list} order by line`)).map((row) => ({
      order: Number(row.order_id),
      receipt: String(row.receipt),
    }));
  const accounts = await database.query(url, 'select shopper, spent from accounts');
  return {
    orders: await read('orders'),
    bookings: await read('bookings'),
    payments: await read('payments'),
    spent: new Map(accounts.map(({ shopper, spent }) => [Number(shopper), Number(spent)])),
  };
}
