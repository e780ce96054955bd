import { deepStrictEqual, equal } from 'node:assert/strict';
import { expectVersion, type Guard, sequence, transition, uniqueIndex, version } from 'onceward';
import { instrument } from 'onceward/otel';
import type { PoolClient } from 'pg';
import { byId, type Case, type Cases, each, inTurns, times } from '../case.js';

type Input = { id: number };
const MODES = {
  alone: { handle: byId },
  group: { group: true, handle: byId },
  batch: { handleBatch: (all: Input[]) => all.map(byId) },
};

/** All calls are made at once. */
const flood = (definition: object, idOf: (n: number) => number = Number): Case =>
  each('call', 300, 'transactions', async ({ once, size, timed }) => {
    const echo = once.atomic('echo', { key: byId, wait: '1m', ...(definition as typeof MODES.alone) });
    deepStrictEqual(await timed(() => Promise.all(times(size, (n) => echo({ id: idOf(n) })))), times(size, idOf));
  });

const guarded = (guard: Guard<Input>, isOneEntity: boolean): Case =>
  flood({ guard, handle: byId, orderBy: ({ id }: Input) => (isOneEntity ? 1 : id) });

export const calls: Cases = {
  ...Object.fromEntries(
    Object.entries(MODES).flatMap(([name, mode]) => [
      [`flood-${name}`, flood(mode)],
      [`hot-lane-${name}`, flood({ ...mode, orderBy: () => 1 })],
    ]),
  ),
  lanes: flood({ ...MODES.alone, orderBy: ({ id }: Input) => id >> 1 }),
  copies: flood(MODES.alone, () => 1),
  'guard-version': guarded(version({ entity: () => 1, version: byId }), true),
  'guard-sequence': guarded(sequence({ entity: () => 1, number: byId, first: 0 }), true),
  'guard-expect': guarded(expectVersion({ entity: () => 1, expected: byId }), true),
  'guard-transition': guarded(transition({ entity: byId, from: [null], to: 'paid', scope: 'order' }), false),
  'guard-index': each('repeat', 100, 'nothing', async ({ once, size, timed }) => {
    const table = `paid_${Date.now()}`;
    await once.transaction((tx) =>
      (tx as PoolClient).query(
        `create table ${table} as select 1 id; create unique index ${table}_id on ${table} (id)`,
      ),
    );
    const pay = once.atomic('pay', {
      guard: uniqueIndex<Input, unknown>(`${table}_id`, { same: () => true }),
      handle: async (_: Input, { tx }) => void (await (tx as PoolClient).query(`insert into ${table} values (1)`)),
    });
    await timed(() => inTurns(size, async (id) => equal((await pay.attempt({ id })).status, 'stale')));
  }),
  joined: each('call', 100, 'transactions', async ({ once, size, timed }) => {
    const echo = once.atomic('echo', { key: byId, handle: byId });
    const ids = await timed(() => once.transaction((tx) => Promise.all(times(size, (id) => echo({ id }, { tx })))));
    deepStrictEqual(ids, times(size, Number));
  }),
  'key-parts': each('part', 100, 'nothing', async ({ once, size, timed }) => {
    const echo = once.atomic('echo', { key: ({ id }: Input) => [id, ...times(size, () => 'p')], handle: byId });
    await timed(() => inTurns(100, async (id) => equal(await echo({ id }), id)));
  }),
  operations: each('operation', 100, 'transactions', ({ once, size, timed }) =>
    timed(() =>
      inTurns(size, async (id) => equal(await once.atomic(`echo-${id}`, { key: byId, handle: byId })({ id }), id)),
    ),
  ),
  external: each('call', 300, 'leases', async ({ once, size, timed }) => {
    const echo = once.external('echo', { key: byId, whenUnknown: 'hold', wait: '1m', call: byId });
    deepStrictEqual(await timed(() => Promise.all(times(size, (id) => echo({ id })))), times(size, Number));
  }),
  'saga-steps': each('step', 30, 'leases', async ({ once, size, timed }) => {
    const chain = once.saga('chain', {
      key: byId,
      wait: '1m',
      steps: (first) =>
        times(size, Number).reduce(
          (steps, n) => steps.external(`s${n}`, { whenUnknown: 'hold', call: () => ({ n }) }) as never,
          first,
        ),
    });
    equal(Object.keys((await timed(() => chain({ id: 1 }))) as object).length, size);
  }),
  otel: each('call', 300, 'nothing', async (context) => {
    const sdk = await import('@opentelemetry/sdk-trace-node');
    const exporter = new sdk.InMemorySpanExporter();
    const tracerProvider = new sdk.NodeTracerProvider({ spanProcessors: [new sdk.SimpleSpanProcessor(exporter)] });
    instrument(context.once, { tracerProvider });
    await flood(MODES.alone).run(context);
    await tracerProvider.forceFlush();
    equal(exporter.getFinishedSpans().length, context.size);
  }),
};
