import { type Once, type Operation, Rejection } from 'onceward';
import { z } from 'zod';

/** Runs one statement, with `$1`, `$2`... for its parameters. All that the two databases differ in. */
export type Query<Tx> = (tx: Tx, sql: string, parameters?: (string | number)[]) => Promise<Record<string, unknown>[]>;

export const OPENING_CENTS = 10_000;

export const TABLES = [
  'create table if not exists accounts (id text primary key, cents bigint not null)',
  // No unique index on order_id: only onceward keeps an order from being booked twice.
  'create table if not exists ledger (order_id text not null, account text not null, cents bigint not null)',
];

const Name = z
  .union([z.string(), z.int(), z.bigint()])
  .transform(String)
  .pipe(z.string().regex(/^\P{Cc}+$/u, 'must be printable text'));
const Cents = z
  .union([z.int(), z.string().regex(/^\d+$/).transform(Number)], 'must be a whole number')
  .pipe(z.int().positive());
const Order = z.object({ orderId: Name, account: Name, cents: Cents });

export function defineDebit<Tx, Joinable>(
  once: Once<Tx, Joinable>,
  query: Query<Tx>,
): Operation<z.input<typeof Order>, void, Joinable> {
  return once.atomic('debit', {
    input: Order,
    // The order, not the message: a producer that resends gives its message a new id.
    key: (order) => order.orderId,
    fingerprint: (order) => [String(order.account), Number(order.cents)],
    orderBy: (order) => order.account,
    handle: async ({ orderId, account, cents }, { tx }) => {
      await query(tx, 'insert into accounts values ($1, $2) on conflict do nothing', [account, OPENING_CENTS]);
      const debited = await query(
        tx,
        'update accounts set cents = cents - $1 where id = $2 and cents >= $1 returning id',
        [cents, account],
      );
      if (debited.length === 0) throw new Rejection('insufficient_funds');
      await query(tx, 'insert into ledger values ($1, $2, $3)', [orderId, account, cents]);
    },
  });
}
