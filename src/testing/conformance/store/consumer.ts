import { expect, test } from 'vitest';
import { type ConsumeOptions, Rejection } from '../../../index.js';
import type { StoreHarness } from '../harness/harness.js';
import {
  type AnyMode,
  type Definition,
  type Entry,
  type Lent,
  type Options,
  setUp,
  type TestOperation,
} from '../support/application.js';
import { mailbox } from '../support/mailbox.js';
import { at } from '../support/values.js';
import { events, eventually, range, signal } from '../support/waiting.js';

export function consumerSuite(harness: StoreHarness, mode: AnyMode): void {
  /** Ids are like `a1`, for the first message of account `a`. Those in `broken` fail. */
  async function start(options?: Options) {
    const context = await setUp(harness, mode, options);
    const broken = new Set();
    const definition: Definition<Entry<string>> = {
      orderBy: (m) => m.id[0],
      async handle(m, { tx }) {
        await context.book(tx, m.id);
        if (broken.has(m.id) && !m.isCorrected) throw new Error(`bug \0 in ${m.id}`);
      },
    };
    async function consume(on = context.once, consumeOptions: ConsumeOptions = { retry: { attempts: 1 } }) {
      const box = mailbox();
      const consumer = await on.consume(box, context.define(definition, on), consumeOptions);
      return { box, consumer, send: (...ids: string[]) => Promise.all(ids.map((id) => box.send({ id }))) };
    }
    const states = async () => (await context.parked()).map(({ key, state }) => `${key} ${state}`);
    const drained = () => eventually(async () => expect(await states()).toEqual([]));
    const lane = async (name: string): Promise<string[]> => (await context.ledger()).filter((id) => id[0] === name);
    return { ...context, broken, definition, consume, states, drained, lane };
  }

  test('a delivery is acknowledged only after its outcome has committed', async () => {
    const { define, once, book, ledger } = await start();
    const [written, finish] = [signal(), signal()];
    const box = mailbox();
    async function handle(m: Entry, { tx }: Lent): Promise<void> {
      await book(tx, m.id);
      if (m.id === 'refused') throw new Rejection('no');
      written.fire();
      await finish;
    }
    await once.consume(box, define({ handle }));
    const acked = box.send({ id: 'a' });
    await written;
    expect([box.acked, await ledger()]).toEqual([[], []]);
    finish.fire();
    await acked;
    expect(await ledger()).toEqual(['a']);
    await Promise.all([box.send({ id: 'a' }), box.send({ id: 'refused' })]);
    expect([await ledger(), (await once.admin.parked.list()).items]).toEqual([['a'], []]);
  });

  test('ids past 2^53 stay apart', async () => {
    const { define, once, ledger } = await start();
    const bodies = ['{"id":9007199254740992}', '{"id":9007199254740993}', '\uFEFF{ "id": 9007199254740993 }\r\n'];
    await (await once.consume(bodies, define())).done;
    expect((await ledger()).sort()).toEqual(['9007199254740992', '9007199254740993']);
  });

  test('a failure is retried from the store with growing waits, and holds back its own lane only', async () => {
    const { consume, once, broken, lane, drained } = await start();
    const retries = events('deferred', ({ reason }) => reason === 'failed');
    broken.add('a2');
    const { send } = await consume(once, { retry: { minDelay: '8ms', maxDelay: '32ms', attempts: 1000 } });
    await send('a1', 'a2', 'a3', 'b1', 'a4', 'b2');
    await send('a5', 'b3');
    await retries.reach(5);
    expect([await lane('a'), await lane('b')]).toEqual([['a1'], ['b1', 'b2', 'b3']]);
    for (const [index, most] of [8, 16, 32, 32, 32].entries()) {
      expect(at(retries.seen, index).attempts).toBe(index + 1);
      expect(at(retries.seen, index).retryInMs).toBeGreaterThanOrEqual(most / 2);
      expect(at(retries.seen, index).retryInMs).toBeLessThanOrEqual(most);
    }
    broken.clear();
    await send('a6');
    await drained();
    expect(await lane('a')).toEqual(['a1', 'a2', 'a3', 'a4', 'a5', 'a6']);
  });

  test.each(['retry', 'discard'] as const)(
    'after its last attempt it holds its lane, across a restart, until a %s',
    async (action) => {
      const { consume, once, replica, broken, lane, states, parked, drained } = await start();
      const gaveUp = events('parked');
      broken.add('a1');
      const before = await consume(once, { retry: { attempts: 3, minDelay: 1 } });
      await before.send('a1', 'a2');
      await gaveUp.reach(1);
      await before.consumer.stop();

      const after = await consume(replica());
      await after.send('a3', 'b1');
      expect(await states()).toEqual(['a1 parked', 'a2 held', 'a3 held']);
      const found = await parked();
      const [head, follower] = [at(found, 0), at(found, 1)];
      expect(head).toMatchObject({ reason: 'failed', attempts: 3, orderBy: ['a'], error: { message: 'bug \0 in a1' } });
      expect(follower.heldBy).toBe(head.id);

      broken.clear();
      await once.admin.parked.retry(follower.id);
      await once.admin.parked[action](head.id);
      await drained();
      expect(await lane('a')).toEqual(action === 'retry' ? ['a1', 'a2', 'a3'] : ['a2', 'a3']);
    },
  );

  test('a replica that was already running honours another’s hold', async () => {
    const { consume, replica, broken, states } = await start();
    const [active, standby] = [await consume(), await consume(replica())];
    await standby.send('a0');
    broken.add('a1');
    await active.send('a1');
    await standby.send('a2');
    expect(await states()).toEqual(['a1 parked', 'a2 held']);
  });

  test('a parked message that is sent again after the fix runs once, and frees its lane', async () => {
    const { consume, broken, lane, drained } = await start();
    const { send } = await consume();
    broken.add('a1');
    await send('a1', 'a2');
    broken.clear();
    await send('a3', 'a1', 'a4');
    await drained();
    expect(await lane('a')).toEqual(['a1', 'a2', 'a3', 'a4']);
  });

  test('a corrected message runs, and the one that failed becomes a conflict', async () => {
    const { consume, broken, lane, parked } = await start();
    const { send, box } = await consume();
    broken.add('a1');
    await send('a1', 'a2');
    await box.send({ id: 'a1', isCorrected: true });
    await eventually(async () => expect(await parked()).toMatchObject([{ key: ['a1'], reason: 'conflict' }]));
    expect(await lane('a')).toEqual(['a1', 'a2']);
  });

  test('a held message does not overtake a failed one when putting it back fails', async () => {
    const { consume, once, replica, store, broken, lane, parked, states } = await start();
    const flaky = store();
    const { queue } = flaky.parking;
    const { write } = queue;
    let hasFailed = false;
    queue.write = async (name, changes) => {
      const isPutBack = (change: (typeof changes)[number]): boolean =>
        change.kind === 'update' && change.standing.reason === 'held';
      if (hasFailed || !changes.some(isPutBack)) return write(name, changes);
      hasFailed = true;
      throw new Error('connection reset');
    };
    // One change to a commit, so that the failure is parked while its follower's write fails.
    const together = queue.write;
    queue.write = async (name, changes) => {
      const ids = [];
      for (const change of changes) ids.push(...(await together(name, [change])));
      return ids;
    };
    const { send } = await consume(replica({ store: flaky }));
    broken.add('a1').add('a2');
    await send('a1', 'a2', 'a3');
    broken.delete('a1');
    const putBack = events('deferred', ({ reason }) => reason === 'held');
    await once.admin.parked.retry(at(await parked(), 0).id);
    await putBack.reach(1);
    expect([hasFailed, await lane('a'), await states()]).toEqual([true, ['a1'], ['a2 parked', 'a3 held']]);
  });

  test('a retried message that had no lane joins it at the end', async () => {
    const { define, definition, once, broken, lane, parked, drained } = await start();
    const op = define(definition);
    let isRouted = false;
    const box = mailbox();
    await once.consume(box, (m: Entry) => (isRouted || m.id !== 'a3' ? op : undefined), {
      name: 'q',
      retry: { attempts: 1 },
    });
    broken.add('a1');
    for (const id of ['a3', 'a1', 'a2']) await box.send({ id });
    const found = await parked();
    const [unroutable, failed] = [at(found, 0), at(found, 1)];
    isRouted = true;
    const held = events('deferred');
    await once.admin.parked.retry(unroutable.id);
    await held.reach(1);
    expect([await lane('a'), (await parked())[0]]).toMatchObject([[], { id: unroutable.id, heldBy: failed.id }]);
    broken.clear();
    await once.admin.parked.retry(failed.id);
    await drained();
    expect(await lane('a')).toEqual(['a1', 'a2', 'a3']);
  });

  test('copies that have failed too are settled with the first, and none is announced twice', async () => {
    const { consume, once, broken, lane, parked, drained } = await start();
    const { box, send } = await consume();
    const announced = events('parked');
    broken.add('a1');
    for (const id of ['m1', 'm1', 'm2']) await box.send({ id: 'a1' }, { id });
    await send('a2');
    expect(announced.seen).toHaveLength(2);
    broken.clear();
    await once.admin.parked.retry(at(await parked(), 0).id);
    await drained();
    expect(await lane('a')).toEqual(['a1', 'a2']);
  });

  test('a long held lane drains in order, past a second failure, while more arrives', async () => {
    const { consume, once, broken, lane, parked, drained } = await start();
    const { send } = await consume();
    const ids = range(700).map((n) => `a${n}`);
    broken.add('a0').add('a300');
    await send(...ids.slice(0, 600));
    for (const [stuck, arriving] of [
      ['a0', []],
      ['a300', ids.slice(600)],
    ] as const) {
      await eventually(async () => expect((await parked())[0]).toMatchObject({ key: [stuck], state: 'parked' }));
      expect(await lane('a')).toEqual(ids.slice(0, ids.indexOf(stuck)));
      broken.delete(stuck);
      await once.admin.parked.retry(at(await parked(), 0).id);
      for (const id of arriving) await send(id);
    }
    await drained();
    expect(await lane('a')).toEqual(ids);
  });

  test('a routing function picks the operation, and order holds across operations', async () => {
    const { define, definition, once, broken, lane, parked, states } = await start();
    const ops: Record<string, TestOperation<Entry<string>>> = {
      open: define(definition, once, 'open'),
      close: define(definition, once, 'close'),
    };
    const box = mailbox();
    await once.consume(box, (_, { topic = '' }) => ops[topic], { name: 'events', retry: { attempts: 1 } });
    broken.add('a3');
    const topics = ['open', 'close', 'open', 'close'];
    await Promise.all(topics.map((topic, index) => box.send({ id: `a${index + 1}` }, { topic })));
    expect([await lane('a'), await states()]).toEqual([
      ['a1', 'a2'],
      ['a3 parked', 'a4 held'],
    ]);
    await box.send({ id: 'b1' }, { topic: 'unheard of' });
    expect((await parked()).at(-1)?.reason).toBe('unroutable');
  });

  test('a busy delivery is kept, never acknowledged, and runs if the holder fails', async () => {
    const { define, consume, replica, lane } = await start({ wait: '20ms' });
    const [started, fail] = [signal(), signal()];
    async function hold(): Promise<void> {
      started.fire();
      await fail;
      throw new Error('holder');
    }
    const { send, box } = await consume();
    const holder = define({ handle: hold }, replica())({ id: 'a1' });
    await started;
    const busy = events('outcome', ({ status }) => status === 'busy');
    const acked = send('a1', 'a2');
    await busy.reach(3);
    expect(box.acked).toEqual([]);
    fail.fire();
    await expect(holder).rejects.toThrow('holder');
    await acked;
    expect(await lane('a')).toEqual(['a1', 'a2']);
  });

  test('stop finishes what is in hand', async () => {
    const { define, once, book, ledger } = await start();
    const [started, finish] = [signal(), signal()];
    async function handle(m: Entry, { tx }: Lent): Promise<void> {
      started.fire();
      await finish;
      await book(tx, m.id);
    }
    const box = mailbox();
    const consumer = await once.consume(box, define({ handle, orderBy: () => 1 }), { prefetch: 20 });
    for (const id of range(30)) box.send({ id });
    await started;
    await new Promise(setImmediate);
    const stopping = consumer.stop();
    await new Promise(setImmediate);
    finish.fire();
    await stopping;
    expect([await ledger(), box.acked.length]).toEqual([range(20).map(String), 20]);
  });
}
