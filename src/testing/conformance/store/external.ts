import { AsyncLocalStorage } from 'node:async_hooks';
import { expect, test } from 'vitest';
import { type CallContext, NoEffect, Rejection } from '../../../index.js';
import type { StoreHarness } from '../harness/harness.js';
import type { Entry } from '../support/application.js';
import { aborted, type ChargeDefinition, inTurn, setUpCharges, timesOut } from '../support/charges.js';
import { mailbox } from '../support/mailbox.js';
import { at, valueIn } from '../support/values.js';
import { coded, events, eventually, meeting, range, signal } from '../support/waiting.js';

export function externalSuite(harness: StoreHarness): void {
  test('a burst of copies over replicas makes one call for each key, and all get its value', async () => {
    const { charge, replica, calls, runs } = await setUpCharges(harness, { wait: '60s' });
    const ops = [charge(), charge({}, replica()), charge({}, replica())];
    const outcomes = await Promise.all(range(1800).map((n) => at(ops, n % 3).attempt({ id: n % 200 })));
    expect(outcomes.map(valueIn)).toEqual(range(1800).map((n) => `receipt ${n % 200}`));
    expect(outcomes.filter(({ status }) => status === 'applied')).toHaveLength(200);
    expect(new Set(calls.map(({ idempotencyKey }) => idempotencyKey)).size).toBe(200);
    expect([calls.length, await runs()]).toEqual([200, []]);
  });

  test('values and rejections replay as they were, and any text can be a key', async () => {
    const { charge, replica, calls } = await setUpCharges(harness);
    const values: unknown[] = [
      undefined,
      null,
      0,
      false,
      '',
      'a\0\n\r b \ud800 😀',
      new Date(5),
      2n ** 64n,
      Buffer.from([0, 255]),
    ];
    values.push(new Map([[1, new Set([2])]]), 'x'.repeat(1_000_000));
    const key = (order: Entry<number>) => ["'; --\n\0 {a} é😀", order.id];
    const call = ({ id }: Entry<number>) =>
      id < values.length ? values[id] : Promise.reject(new Rejection('no\n\0', { n: 1n }));
    for (const op of [charge({ key, call }), charge({ key, call }, replica())]) {
      expect(await Promise.all(range(values.length).map((id) => op({ id })))).toEqual(values);
      await expect(op({ id: 99 })).rejects.toMatchObject({ name: 'Rejection', code: 'no\n\0', details: { n: 1n } });
    }
    expect(calls).toHaveLength(values.length + 1);
  });

  test('keys are apart by application and operation; another input is a conflict, running or finished', async () => {
    const { charge, replica, calls } = await setUpCharges(harness);
    const [started, finish] = [signal(), signal()];
    const running = charge({ call: () => started.fire() ?? finish })({ id: 'order-7', cents: 1 });
    await started;
    const other = charge({}, replica());
    expect(await other.attempt({ id: 'order-7', cents: 2 })).toEqual({ status: 'conflict' });
    await charge({}, replica(), 'refund')({ id: 'order-7' });
    await charge({}, replica({ name: 'warehouse' }))({ id: 'order-7' });
    finish.fire();
    await running;
    await expect(other({ id: 'order-7', cents: 2 })).rejects.toMatchObject(coded('CONFLICT'));
    const keys = calls.map(({ idempotencyKey }) => idempotencyKey);
    expect(new Set(keys).size).toBe(3);
    for (const key of keys) expect(key).toMatch(/^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-8[\da-f]{3}-[\da-f]{12}$/);
  });

  test('NoEffect frees the key, even for another input, and the next call has a higher fence', async () => {
    const { charge, calls, unknown } = await setUpCharges(harness);
    const cause = new Error('connection refused');
    const refuses = () => Promise.reject(new NoEffect(cause));
    const op = charge({ call: inTurn(refuses, refuses, () => 'paid') });
    await expect(op({ id: 'a', cents: 1 })).rejects.toMatchObject({ name: 'NoEffect', cause });
    expect(await unknown()).toEqual([]);
    const both = await Promise.allSettled([op({ id: 'a', cents: 2 }), op({ id: 'a', cents: 2 })]);
    expect(both).toMatchObject([{ status: 'rejected' }, { value: 'paid' }]);
    expect(at(calls, 0).fence).toBeLessThan(at(calls, 1).fence);
    expect(at(calls, 1).fence).toBeLessThan(at(calls, 2).fence);
    expect(new Set(calls.map(({ idempotencyKey }) => idempotencyKey)).size).toBe(1);
  });

  test('a NoEffect from another operation, called on the way, does not free the key', async () => {
    const { charge, once } = await setUpCharges(harness);
    const mail = charge({ call: () => Promise.reject(new NoEffect()) }, once, 'mail');
    expect(await charge({ call: (order) => mail(order) }).attempt({ id: 'a' })).toMatchObject({ status: 'unknown' });
  });

  test('a lease is renewed for as long as the call runs, and copies are busy meanwhile', async () => {
    const { charge, replica, calls, runs } = await setUpCharges(harness, { wait: '50ms' });
    const [started, finish] = [signal(), signal<string>()];
    const definition: ChargeDefinition = { lease: '3s', whenUnknown: 'retry', call: () => started.fire() ?? finish };
    const holder = charge(definition);
    const first = holder.attempt({ id: 'a' });
    await started;
    const copy = charge(definition, replica());
    for (const until = performance.now() + 6500; performance.now() < until; ) {
      expect(await Promise.all([copy.attempt({ id: 'a' }), holder.attempt({ id: 'a' })])).toEqual([
        { status: 'busy' },
        { status: 'busy' },
      ]);
    }
    expect(await runs()).toMatchObject([{ operation: 'charge', key: ['a'], state: 'running' }]);
    finish.fire('paid');
    expect([await first, calls.length, at(calls, 0).signal.aborted]).toEqual([
      { status: 'applied', value: 'paid' },
      1,
      false,
    ]);
  });

  test('no connection is held during a call', async () => {
    const { charge } = await setUpCharges(harness);
    const op = charge({ call: meeting(300) });
    expect(await Promise.all(range(300).map((id) => op.attempt({ id })))).toEqual(
      range(300).map(() => ({ status: 'applied' })),
    );
  });

  test('in a burst, results are written ahead of the claims that still wait', async () => {
    const { charge, calls } = await setUpCharges(harness);
    const op = charge();
    const all = range(20_000).map((id) => op({ id }));
    const madeByFirstAnswer = await Promise.race(all).then(() => calls.length);
    await Promise.all(all);
    expect(madeByFirstAnswer).toBeLessThan(15_000);
  });

  test('a store that is slower than a lease fails the call, and leaves its key free', async () => {
    const { charge, store, replica, calls, runs } = await setUpCharges(harness);
    const slow = store();
    const { request } = slow.runs;
    slow.runs.request = (each) =>
      request(each).then((reply) => ('sentAt' in reply ? { ...reply, sentAt: reply.sentAt - 10_000 } : reply));
    await expect(charge({}, replica({ store: slow }))({ id: 'a' })).rejects.toMatchObject(coded('LEASE_LOST'));
    expect([calls, await runs()]).toEqual([[], []]);
  });

  test('a result that cannot be written before close is reported', async () => {
    const { charge, store, replica } = await setUpCharges(harness, { wait: 1 });
    const orphans = events('orphaned');
    const failing = store();
    const { request } = failing.runs;
    failing.runs.request = (each) => (each.kind === 'finish' ? Promise.reject(new Error('down')) : request(each));
    const once = replica({ store: failing });
    await expect(charge({}, once)({ id: 'a' })).rejects.toMatchObject(coded('COMMIT_UNKNOWN'));
    await once.close();
    expect(orphans.seen).toMatchObject([{ operation: 'charge', key: ['a'] }]);
  });

  test('each call runs in its caller’s asynchronous context', async () => {
    const { charge } = await setUpCharges(harness);
    const storage = new AsyncLocalStorage();
    const op = charge({ call: () => storage.getStore() });
    expect(await Promise.all(range(30).map((id) => storage.run(id, () => op({ id }))))).toEqual(range(30));
  });

  test('calls of one orderBy value run one at a time, in order', async () => {
    const { charge } = await setUpCharges(harness);
    const log: number[] = [];
    async function call({ id }: Entry<number>): Promise<void> {
      log.push(id);
      await new Promise(setImmediate);
      log.push(id);
    }
    const op = charge<Entry<number>>({ orderBy: ({ id }) => id % 2, call });
    await Promise.all(range(20).map((id) => op({ id })));
    expect(log.filter((id) => id % 2)).toEqual(range(20).flatMap((id) => (id % 2 ? [id, id] : [])));
  });

  test('a holder that lost its lease is told, and cannot overwrite its successor’s record', async () => {
    const { charge, once, cutOff, calls } = await setUpCharges(harness, { wait: '60s' });
    const overtaken = events('overtaken');
    const [told, wake] = [signal<unknown>(), signal<string>()];
    const definition: ChargeDefinition = { lease: '1s', whenUnknown: 'retry' };
    const slowly = (_: Entry, context: CallContext) =>
      aborted(context.signal)
        .then(told.fire)
        .then(() => wake);
    const slow = charge({ ...definition, call: slowly }, cutOff()).attempt({ id: 'a' });
    expect(await told).toMatchObject(coded('LEASE_LOST'));
    const successor = charge({ whenUnknown: 'retry', call: () => 'second' }, once);
    expect(await successor.attempt({ id: 'a' })).toEqual({ status: 'applied', value: 'second' });
    wake.fire('first');
    expect([await slow, await successor({ id: 'a' })]).toEqual([{ status: 'replayed', value: 'second' }, 'second']);
    expect(at(calls, 1).fence).toBeGreaterThan(at(calls, 0).fence);
    expect(overtaken.seen).toMatchObject([{ operation: 'charge', key: ['a'] }]);
  });

  test.each<[string, () => unknown]>([
    ['NoEffect', () => Promise.reject(new NoEffect())],
    ['a Rejection', () => Promise.reject(new Rejection('no'))],
    ['a value', () => 'first'],
  ])('%s from a holder that was overtaken leaves its successor’s claim alone', async (_, ending) => {
    const { charge, once, cutOff, runs } = await setUpCharges(harness);
    const overtaken = events('overtaken');
    const [started, taken, finish] = [signal(), signal(), signal<string>()];
    const slowly = () => started.fire() ?? taken.then(ending);
    const slow = charge({ lease: '1s', whenUnknown: 'retry', wait: '60s', call: slowly }, cutOff())({ id: 'a' });
    await started;
    const successor = charge({ whenUnknown: 'retry', call: () => taken.fire() ?? finish }, once)({ id: 'a' });
    await overtaken.reach(1);
    expect(await runs()).toMatchObject([{ state: 'running' }]);
    finish.fire('second');
    expect([await successor, await slow]).toEqual(['second', 'second']);
  });

  test('a late success settles a key that its successor left unknown, or that an operator has freed', async () => {
    const { charge, once, cutOff, unknown, calls } = await setUpCharges(harness);
    const wake = signal();
    const slow = charge({ lease: '1s', whenUnknown: 'retry', call: ({ id }) => wake.then(() => id) }, cutOff());
    const late = Promise.all([slow.attempt({ id: 'doubted' }), slow.attempt({ id: 'freed' })]);
    await eventually(async () => expect([calls.length, (await unknown()).length]).toEqual([2, 2]));
    const op = charge({ whenUnknown: 'retry', call: timesOut });
    expect(await op.attempt({ id: 'doubted' })).toMatchObject({ status: 'unknown' });
    await once.admin.unknown.resolve('charge', 'freed', { done: false });
    wake.fire();
    expect(await late).toEqual([
      { status: 'applied', value: 'doubted' },
      { status: 'applied', value: 'freed' },
    ]);
    expect([await op({ id: 'doubted' }), await op({ id: 'freed' }), await unknown()]).toEqual(['doubted', 'freed', []]);
  });

  test('past its timeout a call is aborted and unknown, but keeps its lease until it returns', async () => {
    const { charge, replica, calls, noRuns } = await setUpCharges(harness, { wait: '20ms' });
    const finish = signal<string>();
    const op = charge({ timeout: '20ms', whenUnknown: 'retry', call: () => finish });
    expect(await op.attempt({ id: 'a' })).toMatchObject({ status: 'unknown', held: false, cause: coded('TIMEOUT') });
    expect(at(calls, 0).signal.reason).toMatchObject(coded('TIMEOUT'));
    for (const copy of [op, charge({ whenUnknown: 'retry' }, replica())]) {
      expect(await copy.attempt({ id: 'a' })).toEqual({ status: 'busy' });
    }
    finish.fire('late');
    await noRuns();
    expect([await op({ id: 'a' }), calls.length]).toEqual(['late', 1]);
  });

  test('a finished key is forgotten after `keep`, and an old delivery is then parked', async () => {
    const { charge, once, calls, parked } = await setUpCharges(harness);
    const [brief, lasting] = [charge({ keep: '50ms' }), charge({ keep: 'forever' }, once, 'lasting')];
    const doubtful = charge({ keep: '1ms', call: timesOut }, once, 'doubtful');
    await Promise.all([brief({ id: 'a' }), brief({ id: 'b' }), lasting({ id: 'a' }), doubtful.attempt({ id: 'a' })]);
    await eventually(async () => {
      await once.admin.prune();
      expect(await brief.attempt({ id: 'b' })).toMatchObject({ status: 'applied' });
    });
    const box = mailbox();
    await once.consume(box, brief);
    await box.send({ id: 'a' }, { timestamp: new Date(1000) });
    expect(await parked()).toMatchObject([{ reason: 'too-old' }]);
    expect([(await lasting.attempt({ id: 'a' })).status, (await doubtful.attempt({ id: 'a' })).status]).toEqual([
      'replayed',
      'unknown',
    ]);
    expect(calls).toHaveLength(5);
  });

  test('close waits for a call in progress, and writes its result', async () => {
    const { charge, replica } = await setUpCharges(harness);
    const [started, finish] = [signal(), signal<string>()];
    const closing = replica();
    const running = charge({ call: () => started.fire() ?? finish }, closing)({ id: 'a' });
    await started;
    const closed = closing.close();
    finish.fire('paid');
    await closed;
    expect([await running, await charge()({ id: 'a' })]).toEqual(['paid', 'paid']);
  });
}
