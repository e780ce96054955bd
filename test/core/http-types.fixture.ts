import { createServer } from 'node:http';
import express from 'express';
import Fastify from 'fastify';
import { Hono } from 'hono';
import { createOnce } from 'onceward';
import { idempotency as forExpress } from 'onceward/express';
import { idempotency as forFastify } from 'onceward/fastify';
import { idempotency as forHono } from 'onceward/hono';
import { idempotency, idempotentHandler } from 'onceward/http';
import { type IdempotencyContext, IdempotencyModule } from 'onceward/nestjs';
import { pgStore } from 'onceward/pg';
import { redisStore } from 'onceward/redis';
import type { Pool, PoolClient } from 'pg';
import { createClient } from 'redis';
import { expectTypeOf } from 'vitest';

// Compiled by types.test.ts, never run.

declare const pool: Pool;
const once = createOnce({ name: 'types', store: pgStore(pool) });
const cached = createOnce({ name: 'types', store: redisStore(createClient()) });

declare module 'onceward/http' {
  interface Register {
    once: typeof once;
  }
}

express().post('/:id', forExpress(once, { effects: 'atomic', caller: (req) => req.get('user') }), (req, res) => {
  expectTypeOf(req.idempotency.tx).toEqualTypeOf<PoolClient>();
  res.json(req.idempotency.emit('paid', req.params.id));
});
// @ts-expect-error caller has no default
forExpress(once, { effects: 'atomic' });
// @ts-expect-error nor has effects
forExpress(once, { caller: () => 'ann' });
// @ts-expect-error nor has whenUnknown
forExpress(once, { effects: 'external', caller: () => 'ann' });
// @ts-expect-error Redis has no transactions
forExpress(cached, { effects: 'atomic', caller: () => 'ann' });
forExpress(cached, {
  effects: 'external',
  caller: () => 'ann',
  whenUnknown: () => ({ done: true, value: { status: 201 } }),
});

Fastify()
  .register(forFastify(once, { global: false, caller: (request) => request.hostname }))
  .post('/', { config: { idempotency: { effects: 'atomic' } } }, (request) => {
    expectTypeOf(request.idempotency.tx).toEqualTypeOf<PoolClient>();
  });

new Hono<{ Variables: { user: string } }>().post(
  '/',
  forHono(once, { effects: 'atomic', caller: (c) => c.get('user') }),
  (c) => {
    expectTypeOf(c.var.idempotency.tx).toEqualTypeOf<PoolClient>();
    // @ts-expect-error an atomic route has no lease
    return c.json(c.var.idempotency.fence);
  },
);

createServer(
  idempotency(once, { effects: 'atomic', caller: (req) => req.headers.from }, (_, res, { tx }) => {
    expectTypeOf(tx).toEqualTypeOf<PoolClient>();
    res.end();
  }),
);

const route = idempotentHandler(
  cached,
  { effects: 'external', whenUnknown: 'retry', caller: (request) => request.headers.get('user') },
  (_, { idempotencyKey }, { params }: { params: { id: string } }) => Response.json([idempotencyKey, params.id]),
);
expectTypeOf(route).parameters.toEqualTypeOf<[Request, { params: { id: string } }]>();

IdempotencyModule.forRoot({ once, effects: 'atomic', caller: (request) => request.user.id });
IdempotencyModule.forRootAsync({ useFactory: () => ({ once, global: false as const }) });
expectTypeOf<IdempotencyContext['tx']>().toEqualTypeOf<PoolClient>();
