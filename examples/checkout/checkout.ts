import type { Database } from 'better-sqlite3';
import { type CallContext, type Once, type Operation, Rejection } from 'onceward';
import type { Payment } from './provider.js';

export interface Order {
  id: string;
  item: string;
  cents: number;
  card: string;
  country: string;
}

export const TABLES = `
  create table stock (item text primary key, units integer not null);
  create table shipments (order_id text not null, payment_id text not null);`;

export function defineCheckout(once: Once<Database>, providerUrl: string): Operation<Order, { charge: Payment }> {
  async function pay(card: string, cents: number, { idempotencyKey, signal }: CallContext): Promise<Payment> {
    const headers = { 'Idempotency-Key': idempotencyKey };
    const response = await fetch(providerUrl, {
      method: 'POST',
      headers,
      body: JSON.stringify({ card, cents }),
      signal,
    });
    if (response.status === 402) throw new Rejection('card_declined');
    // Any other failure leaves doubt: the money may have moved.
    if (!response.ok) throw new Error(`The provider answered ${response.status}`);
    return (await response.json()) as Payment;
  }

  return once.saga('checkout', {
    key: (order: Order) => order.id,
    steps: (first) =>
      first
        .atomic('reserve', {
          handle({ item }, { tx }) {
            const { changes } = tx.prepare('update stock set units = units - 1 where item = ? and units > 0').run(item);
            if (changes === 0) throw new Rejection('sold_out');
          },
          undo: ({ item }, { tx }) => tx.prepare('update stock set units = units + 1 where item = ?').run(item),
        })
        .external('charge', {
          call: ({ card, cents }, context) => pay(card, cents, context),
          timeout: '500ms',
          // Safe because this provider honours idempotency keys.
          whenUnknown: 'retry',
          undo: {
            call: ({ card }, context) => pay(card, -context.values.charge.cents, context),
            whenUnknown: 'retry',
          },
        })
        .atomic('ship', {
          handle({ id, country }, { tx, values }) {
            if (country === 'AQ') throw new Rejection('no_courier');
            tx.prepare('insert into shipments values (?, ?)').run(id, values.charge.id);
          },
        }),
  });
}
