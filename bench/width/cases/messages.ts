import { deepStrictEqual, equal, ok } from 'node:assert/strict';
import { type EmitOptions, sequence } from 'onceward';
import { webDashboard } from 'onceward/dashboard';
import { countdown } from '../../countdown.js';
import { byId, type Case, type Cases, type Context, drain, each, inTurns, times } from '../case.js';

type Input = { id: number };
const inputs = (size: number): Input[] => times(size, (id) => ({ id }));

const relayed = (send: (context: Context) => Promise<unknown>): Case =>
  each('message', 200, 'transactions', async (context) => {
    const { tick, reached } = countdown(context.size);
    const payloads = new Set<unknown>();
    await context.timed(async () => {
      await send(context);
      await context.once.relay(({ payload }) => payloads.add(payload) && tick());
      await reached;
    });
    deepStrictEqual(payloads, new Set(times(context.size, Number)));
  });

const emitted = (topicOf: (n: number) => string, optionsOf: (n: number) => EmitOptions): Case =>
  relayed(({ once, size }) =>
    once.atomic('emit', {
      handle: (_: number, { emit }) => void times(size, (n) => emit(topicOf(n), n, optionsOf(n))),
    })(0, { key: 1 }),
  );

/** What it consumes must reach the handler in the order of its ids. */
const consumed = (definition: object, arrange: (all: Input[]) => Input[]): Case =>
  each('message', 100, 'transactions', async ({ once, size, timed }) => {
    const seen: number[] = [];
    const { tick, reached } = countdown(size);
    const take = once.atomic('take', {
      key: byId,
      ...definition,
      handle: ({ id }: Input) => void (seen.push(id) && tick()),
    });
    async function* staysOpen(): AsyncIterable<{ body: Input; redelivered: false }> {
      for (const body of arrange(inputs(size))) yield { body, redelivered: false };
      await reached;
    }
    await timed(async () => (await once.consume(staysOpen(), take)).done);
    deepStrictEqual(seen, times(size, Number));
  });

const inSequence = sequence<Input>({ entity: () => 1, number: byId, first: 0 });
const hangUp = (): never => {
  throw new Error('socket hang up');
};

async function page({ once }: Context, query: string): Promise<string> {
  const response = await webDashboard(once, { authorize: () => true })(new Request(`http://127.0.0.1/?${query}`));
  equal(response.status, 200);
  return response.text();
}

async function count(
  list: (query: { after: string | undefined }) => Promise<{ items: unknown[]; next: string | undefined }>,
  after?: string,
): Promise<number> {
  const { items, next } = await list({ after });
  return items.length + (next ? await count(list, next) : 0);
}

const parkUndecodable = ({ once, size }: Context): Promise<void> =>
  drain(
    once,
    once.external('take', { key: byId, whenUnknown: 'hold', call: byId }),
    times(size, (n) => `{${n}`),
  );

const withParked = (work: (context: Context) => Promise<unknown>): Case =>
  each('message', 200, 'leases', async (context) => {
    await parkUndecodable(context);
    await context.timed(() => work(context));
  });

const bulk = (action: string): Case =>
  withParked(async ({ command, size }) =>
    equal(((await command('parked', action, '--all', '--yes')) as { done: number }).done, size),
  );

export const messages: Cases = {
  emits: emitted(
    () => 'topic',
    () => ({}),
  ),
  'emits-one-stream': emitted(
    () => 'topic',
    () => ({ orderBy: 1 }),
  ),
  'emits-streams': emitted(
    () => 'topic',
    (n) => ({ orderBy: n }),
  ),
  'emits-topics': emitted(
    (n) => `topic-${n}`,
    () => ({}),
  ),
  'emits-headers': emitted(
    () => 'topic',
    () => ({ headers: Object.fromEntries(times(100, (n) => [`h${n}`, 'value'])) }),
  ),
  'emits-joined': relayed(({ once, size }) =>
    once.transaction((tx) => Promise.all(times(size, (n) => once.emit(tx, 'topic', n)))),
  ),
  publish: relayed(({ once, size }) => inTurns(size, (key) => once.publish('topic', key, { key }))),
  'consume-hot-lane': consumed({ orderBy: () => 1 }, (all) => all),
  'consume-reversed': consumed({ guard: inSequence }, (all) => all.toReversed()),
  'gaps-page': each('message', 200, 'transactions', async (context) => {
    const { once, size, timed } = context;
    await drain(
      once,
      once.atomic('take', { guard: inSequence, handle() {} }),
      inputs(size + 1)
        .slice(1)
        .reverse(),
    );
    const [{ items }] = await timed(() => Promise.all([once.admin.gaps.list(), page(context, 'page=gaps')]));
    equal(items[0]?.waiting, size);
  }),
  'held-and-released': each('message', 100, 'leases', async ({ once, size, timed }) => {
    const seen: number[] = [];
    const { tick, reached } = countdown(size);
    const call = ({ id }: Input): void => (id === 0 ? hangUp() : void (seen.push(id) && tick()));
    const take = once.external('take', { key: byId, orderBy: () => 1, whenUnknown: 'hold', call });
    await timed(async () => {
      await drain(once, take, inputs(size + 1));
      await once.admin.unknown.resolve('take', 0, { done: true });
      await once.consume({ [Symbol.asyncIterator]: () => ({ next: () => new Promise<never>(() => {}) }) }, take);
      await reached;
    });
    deepStrictEqual(
      seen,
      times(size, (n) => n + 1),
    );
  }),
  undecodable: each('message', 500, 'leases', async (context) => {
    await context.timed(() => parkUndecodable(context));
    equal((await context.once.admin.status()).parked.parked, context.size);
  }),
  'unknown-outcomes': each('call', 100, 'leases', ({ once, size, timed }) =>
    timed(async () => {
      const charge = once.external('charge', { key: byId, whenUnknown: 'hold', call: hangUp });
      await inTurns(size, (id) => charge.attempt({ id }));
      equal(await count(once.admin.unknown.list), size);
      await inTurns(size, (id) => once.admin.unknown.resolve('charge', id, { done: true }));
      equal(await count(once.admin.runs.list), 0);
    }),
  ),
  'admin-list': withParked(async ({ once, size }) => equal(await count(once.admin.parked.list), size)),
  'command-retry': bulk('retry'),
  'command-discard': bulk('discard'),
  dashboard: withParked(async (context) => {
    for (const name of ['overview', 'unknown', 'runs', 'doctor']) await page(context, `page=${name}`);
    ok((await page(context, 'page=parked')).includes('undecodable'));
  }),
  prune: each('record', 1000, 'transactions', async ({ once, size, timed }) => {
    const echo = once.atomic('echo', { key: byId, keep: 1, handleBatch() {} });
    await Promise.all(inputs(size).map((input) => echo(input)));
    await new Promise((resolve) => setTimeout(resolve, 50));
    equal((await timed(() => once.admin.prune())).records, size);
  }),
};
