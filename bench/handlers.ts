import type { Database, Statement } from 'better-sqlite3';
import { balanceChanges, isRefused, type Message } from './workload.js';

// The business logic, the same for every contender.

export interface Queryable {
  query(sql: string, parameters: unknown[]): Promise<unknown>;
}

export const REFUSED = Symbol('refused');

export const receipt = ({ account, amount }: Message): object => ({ account, amount, at: new Date() });

export async function bookOne(db: Queryable, message: Message): Promise<typeof REFUSED | undefined> {
  for (const [account, change] of balanceChanges(message)) {
    await db.query('update accounts set balance = balance + $1 where id = $2', [change, account]);
  }
  if (isRefused(message)) return REFUSED;
  await db.query('insert into ledger (message, account, amount) values ($1, $2, $3)', [
    message.id,
    message.account,
    message.amount,
  ]);
  return undefined;
}

export function totalsOf(messages: Message[]): Map<number, number> {
  const totals = new Map<number, number>();
  for (const message of messages) {
    for (const [account, change] of balanceChanges(message)) totals.set(account, (totals.get(account) ?? 0) + change);
  }
  return totals;
}

export async function bookMany(db: Queryable, messages: Message[]): Promise<void> {
  const totals = totalsOf(messages);
  // Without the last condition PostgreSQL may choose to read the whole table for each batch.
  await db.query(
    `update accounts set balance = balance + change from unnest($1::int[], $2::bigint[]) t (account, change)
     where id = account and id = any ($1)`,
    [[...totals.keys()], [...totals.values()]],
  );
  await db.query(
    'insert into ledger (message, account, amount) select * from unnest($1::text[], $2::int[], $3::int[])',
    [messages.map(({ id }) => id), messages.map(({ account }) => account), messages.map(({ amount }) => amount)],
  );
}

export function sqliteBooker(db: Database): (message: Message) => void {
  const update: Statement = db.prepare('update accounts set balance = balance + ? where id = ?');
  const insert: Statement = db.prepare('insert into ledger (message, account, amount) values (?, ?, ?)');
  return (message) => {
    for (const [account, change] of balanceChanges(message)) update.run(change, account);
    insert.run(message.id, message.account, message.amount);
  };
}
