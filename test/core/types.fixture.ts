import type { Database } from 'better-sqlite3';
import { createOnce, type Outcome, sequence, subscribe, transition, uniqueIndex, version } from 'onceward';
import { pgStore } from 'onceward/pg';
import { rabbitSink, rabbitSource } from 'onceward/rabbitmq';
import { sqliteStore } from 'onceward/sqlite';
import type { Client, Pool, PoolClient } from 'pg';
import * as v from 'valibot';
import { expectTypeOf } from 'vitest';
import { z } from 'zod';

// Compiled by types.test.ts, never run.

declare const pool: Pool;
declare const client: Client;
const once = createOnce({ name: 'types', store: pgStore(pool), keep: '90 days' });

const debit = once.atomic('debit', {
  input: z.object({ id: z.string(), cents: z.number().default(0) }),
  key: (m, delivery) => [delivery.headers.tenant, m.id],
  fingerprint: (m) => expectTypeOf(m.cents).toEqualTypeOf<number | undefined>(),
  handle: async (m, { tx }) => {
    expectTypeOf(m).toEqualTypeOf<{ id: string; cents: number }>();
    expectTypeOf(tx).toEqualTypeOf<PoolClient>();
    return { at: new Date() };
  },
});
expectTypeOf(debit({ id: 'a' }, { tx: client })).toEqualTypeOf<Promise<{ at: Date }>>();
expectTypeOf(debit.attempt({ id: 'a' })).toEqualTypeOf<Promise<Outcome<{ at: Date }>>>();
// @ts-expect-error the schema's input type applies
debit({ id: 1 });
// @ts-expect-error a pool is not a transaction
debit({ id: 'a' }, { tx: pool });

const unchecked = once.atomic('unchecked', { key: (m: { id: number }) => m.id, handle: (m) => m.id });
expectTypeOf(unchecked({ id: 1 })).toEqualTypeOf<Promise<number>>();
// @ts-expect-error the annotated input type applies
unchecked({ id: 'a' });

const Item = v.object({ id: v.string() });
const many = once.atomic('many', { input: Item, key: (m) => m.id, handleBatch: async (all) => all.map((m) => m.id) });
expectTypeOf(many({ id: 'a' })).toEqualTypeOf<Promise<string>>();
const silent = once.atomic('silent', { input: Item, key: (m) => m.id, handleBatch: async () => {} });
expectTypeOf(silent({ id: 'a' })).toEqualTypeOf<Promise<undefined>>();
// @ts-expect-error one handler or the other
once.atomic('both', { input: Item, handle: () => {}, handleBatch: () => {} });
// @ts-expect-error a key part is text or an integer
once.atomic('dated', { key: (m: { at: Date }) => m.at, handle: () => {} });

const link = once.atomic('link', {
  input: Item,
  handle: (m) => new URL(m.id),
  codec: { encode: (url) => url.href, decode: (href) => new URL(href) },
});
expectTypeOf(link({ id: 'a' }, { key: 1 })).toEqualTypeOf<Promise<URL>>();

const source = rabbitSource({ url: 'amqp://127.0.0.1', queue: 'q', setup: (channel) => channel.assertQueue('q') });
once.consume(source, debit);
once.consume(source, (_, { topic }) => (topic === 'debit' ? debit : many));
once.consume(source, (m: { isDebit: boolean }) => (m.isDebit ? debit : undefined), {
  decode: (body) => ({ isDebit: body[0] === 1 }),
});
subscribe('parked', (event) => expectTypeOf(event.id).toBeString());

const Event = z.object({ id: z.string(), rev: z.number() });
const snapshot = once.atomic('snapshot', {
  input: Event,
  guard: version({ entity: (e) => e.id, version: (e) => e.rev }),
  handle: (e, { emit }) => emit('seen', e, { orderBy: e.id }),
});
expectTypeOf(snapshot({ id: 'a', rev: 1 })).toEqualTypeOf<Promise<string | undefined>>();
once.consume(source, snapshot);
once.atomic('stamped', { input: Event, guard: sequence.ofProducer({ start: 'next' }), handle: (e) => e.rev.toFixed() });
once.atomic('indexed', {
  input: Event,
  guard: uniqueIndex('events_key', { same: async (e, { tx }) => (await tx.query('select $1', [e.id])).rowCount === 1 }),
  handle: () => {},
});
// @ts-expect-error a transition needs a scope or a column
transition({ entity: (e: { id: string }) => e.id, from: ['a'], to: 'b' });
once.relay(rabbitSink({ url: 'amqp://127.0.0.1', exchange: 'events' }), { topics: ['seen'] });
once.relay((message) => expectTypeOf(message.payload).toBeUnknown());

const embedded = createOnce({ name: 'types', store: sqliteStore(':memory:') });
expectTypeOf(embedded.transaction((tx) => tx)).toEqualTypeOf<Promise<Database>>();
