import { type Once, sequence } from 'onceward';
import type { LargeStore } from './stores.js';

const RECORDS = 10_000_000;
const AT_A_TIME = 50_000;

interface Order {
  id: string;
  account: string;
  note: string;
}

function* bodies(count: number, bodyOf: (n: number) => unknown): Iterable<{ body: string; redelivered: false }> {
  for (let n = 0; n < count; n++) yield { body: JSON.stringify(bodyOf(n)), redelivered: false };
}

/** Ten million records, and 100,000 messages that a consumer has parked: half of them behind the key `first`. */
export async function makeTrouble(once: Once<unknown>, { store, fill, settle }: LargeStore): Promise<void> {
  await once.migrate();
  for (let from = 0; from < RECORDS; from += AT_A_TIME) await fill(from, from + AT_A_TIME);
  const hasTransactions = 'transact' in store;

  const identity = { key: ({ id }: Order) => id, orderBy: ({ account }: Order) => account };
  const hangUp = (): never => {
    throw new Error('socket hang up');
  };
  const charge = once.external('charge', { ...identity, whenUnknown: 'hold', call: hangUp });
  const note = 'x'.repeat(500);
  const park = async (name: string, operation: typeof charge, messages: Iterable<object>): Promise<void> =>
    (await once.consume(messages as never, operation, { name, prefetch: 2000, retry: { attempts: 1 } })).done;
  await park(
    'orders',
    charge,
    bodies(50_000, (n) => ({ id: n ? `order-${n}` : 'first', account: 'hot', note })),
  );
  await park(
    'orders',
    charge,
    bodies(10_000, (n) => ({ id: `spread-${n}`, account: `account-${n % 500}`, note })),
  );
  await park(
    'imports',
    charge,
    bodies(hasTransactions ? 30_000 : 40_000, (n) => ({ account: n, note })),
  );
  if (hasTransactions) {
    const guard = sequence<Order & { rev: number }>({ entity: ({ account }) => account, number: ({ rev }) => rev });
    const sync = once.atomic('sync', { guard, handleBatch() {} });
    await park(
      'accounts',
      sync as never,
      bodies(10_000, (n) => ({ account: `account-${n % 1000}`, rev: 2 + n, note })),
    );
    await Promise.all(Array.from({ length: 10_000 }, (_, key) => once.publish('paid', { note }, { key })));
  }
  const counts = { applied: 9000, replayed: 90, rejected: 9, failed: 1, other: 0 };
  await store.oversight.count(once.name, new Map(Array.from({ length: 20 }, (_, n) => [`operation-${n}`, counts])));
  await settle?.();
}
