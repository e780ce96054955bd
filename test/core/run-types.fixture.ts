import { Cluster, Redis } from 'ioredis';
import { createOnce } from 'onceward';
import { pgStore } from 'onceward/pg';
import { redisStore } from 'onceward/redis';
import type { Pool, PoolClient } from 'pg';
import { createClient, createCluster } from 'redis';
import { expectTypeOf } from 'vitest';
import { z } from 'zod';

// Compiled by types.test.ts, never run.

declare const pool: Pool;
declare const client: PoolClient;
const once = createOnce({ name: 'types', store: pgStore(pool) });
const Order = z.object({ id: z.string(), cents: z.number().default(0) });

const charge = once.external('charge', {
  input: Order,
  key: (order) => order.id,
  call: async (order, { idempotencyKey, fence }) => ({ id: idempotencyKey, cents: order.cents + fence }),
  whenUnknown: async (order, { signal }) => (signal.aborted ? { done: false } : { done: true, value: order }),
  record(receipt, order, { tx }) {
    expectTypeOf([receipt, order]).toEqualTypeOf<{ id: string; cents: number }[]>();
    expectTypeOf(tx).toEqualTypeOf<PoolClient>();
  },
});
expectTypeOf(charge({ id: 'a' })).toEqualTypeOf<Promise<{ id: string; cents: number }>>();
once.consume([], charge);
// @ts-expect-error no rollback could undo it
charge({ id: 'a' }, { tx: client });
// @ts-expect-error whenUnknown has no default
once.external('careless', { input: Order, call: () => {} });
// @ts-expect-error the answer has the call's type
once.external('wrong', { input: Order, call: (order) => order.cents, whenUnknown: () => ({ done: true, value: 'a' }) });
once.external('mail', { input: Order, call: async () => {}, whenUnknown: () => ({ done: true }) });

const checkout = once.saga('checkout', {
  input: Order,
  key: (order) => order.id,
  steps: (first) =>
    first
      .atomic('reserve', {
        handle: (order, { tx }) => tx.query(order.id).then(() => new Date()),
        undo: (_, { values }) => expectTypeOf(values).toEqualTypeOf<{ reserve: Date }>(),
      })
      .external('charge', {
        call: (order, { values }) => values.reserve.getTime() + order.cents,
        whenUnknown: 'hold',
        undo: { call: (_, { values }) => values.charge.toFixed(), whenUnknown: 'retry' },
      })
      .external('ship', {
        // @ts-expect-error a step sees only the earlier ones
        call: (_, { values }) => void values.mail,
        whenUnknown: 'hold',
        undo: { handle: (_, { tx }) => expectTypeOf(tx).toEqualTypeOf<PoolClient>() },
      }),
});
expectTypeOf(checkout({ id: 'a' })).toEqualTypeOf<Promise<{ reserve: Date; charge: number; ship: undefined }>>();
once.saga('bare', {
  // @ts-expect-error a refund needs its own whenUnknown
  steps: (first) => first.external('charge', { call: () => 1, whenUnknown: 'hold', undo: () => {} }),
});

for (const redis of [createCluster({ rootNodes: [] }), new Redis(), new Cluster([])]) redisStore(redis);
const cached = createOnce({ name: 'types', store: redisStore(createClient()) });
cached.consume([], cached.external('mail', { input: Order, call: (order) => order.id, whenUnknown: 'hold' }));
// @ts-expect-error Redis has no transactions
cached.atomic('debit', { handle: () => {} });
// @ts-expect-error nor for a record
cached.external('recorded', { call: () => {}, whenUnknown: 'hold', record: () => {} });
// @ts-expect-error nor for a step
cached.saga('steps', { steps: (first) => first.atomic('reserve', { handle: () => {} }) });
