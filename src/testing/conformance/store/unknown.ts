import { expect, test } from 'vitest';
import type { MaybePromise } from '../../../core/in-order.js';
import { type CallContext, type ConsumeOptions, NoEffect, Rejection } from '../../../index.js';
import type { Answer } from '../../../operations/runs/plan.js';
import type { StoreHarness } from '../harness/harness.js';
import type { Application, Entry } from '../support/application.js';
import { type ChargeDefinition, type Charges, inTurn, setUpCharges, timesOut } from '../support/charges.js';
import { mailbox } from '../support/mailbox.js';
import { at } from '../support/values.js';
import { coded, events, eventually, range, signal } from '../support/waiting.js';

export function unknownSuite(harness: StoreHarness): void {
  test('hold: after a throw nothing is called until an operator has resolved it', async () => {
    const { charge, replica, calls, unknown } = await setUpCharges(harness);
    const op = charge({ call: inTurn(timesOut, timesOut, () => 'again') });
    for (const id of ['done', 'not done']) {
      expect(await op.attempt({ id })).toMatchObject({
        status: 'unknown',
        held: true,
        cause: { message: 'socket hang up' },
      });
      await expect(op({ id })).rejects.toMatchObject({
        ...coded('UNKNOWN_OUTCOME'),
        cause: { message: 'socket hang up' },
      });
    }
    expect((await unknown()).find(({ key }) => key[0] === 'done')).toMatchObject({
      operation: 'charge',
      idempotencyKey: at(calls, 0).idempotencyKey,
      since: expect.toSatisfy((since: Date) => Math.abs(Number(since) - Date.now()) < 600_000),
      error: { message: 'socket hang up' },
    });
    expect(calls).toHaveLength(2);

    const { admin } = replica();
    await admin.unknown.resolve('charge', 'done', { done: true, value: { at: new Date(1) } });
    await admin.unknown.resolve('charge', ['not done'], { done: false });
    expect([await op({ id: 'done' }), await op({ id: 'not done' }), calls.length]).toEqual([
      { at: new Date(1) },
      'again',
      3,
    ]);
    await expect(admin.unknown.resolve('charge', 'done', { done: false })).rejects.toMatchObject(coded('NOT_FOUND'));
    await expect(admin.unknown.resolve('charge', 'done', {} as never)).rejects.toMatchObject(coded('INVALID_OPTION'));
  });

  test('a call that is running is not unknown, and cannot be resolved', async () => {
    const { charge, once, unknown } = await setUpCharges(harness);
    const [started, finish] = [signal(), signal()];
    const running = charge({ call: () => started.fire() ?? finish })({ id: 'a' });
    await started;
    expect(await unknown()).toEqual([]);
    await expect(once.admin.unknown.resolve('charge', 'a', { done: false })).rejects.toMatchObject(coded('BUSY'));
    finish.fire();
    await running;
  });

  test('the list is paged, and has one application’s outcomes only', async () => {
    const { charge, once, replica } = await setUpCharges(harness);
    const ops = [charge({ call: timesOut }), charge({ call: timesOut }, replica({ name: 'warehouse' }))];
    await Promise.all(range(500).map((id) => at(ops, id % 2).attempt({ id })));
    const seen: number[] = [];
    let after: string | undefined;
    for (let pages = 0; pages === 0 || after; pages++) {
      const page = await once.admin.unknown.list({ limit: 90, after });
      after = page.next;
      expect(page.items).toHaveLength(pages < 2 ? 90 : 70);
      seen.push(...page.items.map(({ key }) => Number(key[0])));
    }
    expect(seen.sort((a, b) => a - b)).toEqual(range(250).map((n) => 2 * n));
  });

  test('retry: the same idempotency key and a higher fence; NoEffect does not clear the doubt', async () => {
    const { charge, calls, unknown } = await setUpCharges(harness);
    const op = charge({
      whenUnknown: 'retry',
      call: inTurn(
        timesOut,
        () => Promise.reject(new NoEffect()),
        () => 'paid',
      ),
    });
    for (const _ of range(2)) expect(await op.attempt({ id: 'a' })).toMatchObject({ status: 'unknown', held: false });
    expect([await unknown(), await op.attempt({ id: 'a', cents: 2 })]).toMatchObject([
      [{ failures: 2 }],
      { status: 'conflict' },
    ]);
    expect(await op.attempt({ id: 'a' })).toEqual({ status: 'applied', value: 'paid' });
    expect(new Set(calls.map(({ idempotencyKey }) => idempotencyKey)).size).toBe(1);
    expect(at(calls, 0).fence < at(calls, 1).fence && at(calls, 1).fence < at(calls, 2).fence).toBe(true);
  });

  test('retry: retryWithin counts from the first call, and then it holds', async () => {
    const { charge, calls } = await setUpCharges(harness);
    const op = charge({ whenUnknown: 'retry', retryWithin: '1s', call: timesOut });
    await eventually(async () =>
      expect(await op.attempt({ id: 'a' })).toMatchObject({ status: 'unknown', held: true }),
    );
    const made = calls.length;
    expect([await op.attempt({ id: 'a' }), calls.length, made > 1]).toMatchObject([{ held: true }, made, true]);
  });

  test('a function is asked only after `settle`, and its answer decides', async () => {
    const { charge, replica, calls, unknown } = await setUpCharges(harness);
    const answers: Record<string, unknown> = {
      yes: { done: true, value: 'found' },
      no: { done: false },
      forgotten: undefined,
      vague: { done: 0 },
    };
    const asked: string[] = [];
    function whenUnknown({ id }: Entry<string>, { idempotencyKey }: CallContext): MaybePromise<Answer<unknown>> {
      asked.push(idempotencyKey);
      if (id === 'declined') throw new Rejection('declined');
      return id === 'down' ? Promise.reject(new NoEffect()) : (answers[id] as Answer<unknown>);
    }
    const ids = [...Object.keys(answers), 'declined', 'down'];
    const patient = charge({ whenUnknown, settle: '1h', call: timesOut });
    for (const id of [...ids, ...ids])
      expect(await patient.attempt({ id })).toMatchObject({ status: 'unknown', held: false });
    expect([asked.length, calls.length]).toEqual([0, 6]);

    const op = charge({ whenUnknown, settle: '100ms', call: () => 'again' }, replica());
    expect(await Promise.all(ids.map((id) => op.attempt({ id })))).toMatchObject([
      { status: 'applied', value: 'found' },
      { status: 'applied', value: 'again' },
      { status: 'unknown', cause: coded('INVALID_OPTION') },
      { status: 'unknown', cause: coded('INVALID_OPTION') },
      { status: 'rejected' },
      { status: 'unknown' },
    ]);
    expect(asked.toSorted()).toEqual(
      calls
        .slice(0, 6)
        .map(({ idempotencyKey }) => idempotencyKey)
        .sort(),
    );
    expect([calls.length, (await unknown()).length]).toEqual([7, 3]);
  });

  test('a value that cannot be stored leaves the outcome unknown, never the key free', async () => {
    const { charge, calls } = await setUpCharges(harness);
    const op = charge({ call: () => new AbortController() });
    expect(await op.attempt({ id: 'a' })).toMatchObject({ status: 'unknown', cause: coded('UNSTORABLE_VALUE') });
    expect([(await op.attempt({ id: 'a' })).status, calls.length]).toEqual(['unknown', 1]);
  });

  type Order = Entry<string>;
  type Given = ChargeDefinition<Order> & { call(order: Order, context: CallContext): unknown; on?: Application };

  async function startConsumer(definition: (context: Charges) => Given, options?: ConsumeOptions) {
    const context = await setUpCharges(harness);
    const box = mailbox();
    const paid: unknown[] = [];
    const { call, on = context.once, ...rest } = definition(context);
    const counting = async (order: Order, callContext: CallContext) =>
      void paid.push((await call(order, callContext)) ?? order.id);
    await on.consume(box, context.charge<Order>({ orderBy: (m) => m.id[0], call: counting, ...rest }, on), options);
    const drained = () => eventually(async () => expect(await context.parked()).toEqual([]));
    return { ...context, paid, drained, send: (id: string) => box.send({ id }) };
  }

  test.each([true, false])('a consumer parks it, and holds its lane until it is resolved as done: %s', async (done) => {
    const { send, paid, parked, drained, replica } = await startConsumer(() => ({ call: inTurn(timesOut, () => {}) }));
    for (const id of ['a1', 'a2', 'b1', 'a1']) await send(id);
    expect(await parked()).toMatchObject([
      { key: ['a1'], reason: 'unknown', state: 'parked', error: { code: 'UNKNOWN_OUTCOME' } },
      { key: ['a2'], state: 'held' },
    ]);
    await replica().admin.unknown.resolve('charge', 'a1', { done });
    await drained();
    expect(paid).toEqual(done ? ['b1', 'a2'] : ['b1', 'a1', 'a2']);
  });

  test.each<[string, ChargeDefinition<Order>]>([
    ['retry', { whenUnknown: 'retry' }],
    ['a function', { whenUnknown: () => ({ done: false }), settle: '100ms' }],
  ])('a consumer settles it by itself with %s, in order', async (_, policy) => {
    const definition = () => ({ ...policy, call: inTurn(timesOut, timesOut, () => {}) });
    const { send, paid, drained } = await startConsumer(definition, { retry: { minDelay: 1 } });
    await Promise.all([send('a1'), send('a2')]);
    await drained();
    expect(paid).toEqual(['a1', 'a2']);
  });

  test('a late success releases the copy that was parked meanwhile', async () => {
    const { send, charge, cutOff, parked, drained, calls } = await startConsumer(() => ({ call: () => {} }));
    const [started, finish] = [signal(), signal()];
    const slow = charge({ lease: '200ms', call: () => started.fire() ?? finish }, cutOff())({ id: 'a1' });
    await started;
    await send('a1');
    expect(await parked()).toMatchObject([{ reason: 'unknown' }]);
    finish.fire();
    await Promise.all([slow, drained()]);
    expect(calls).toHaveLength(1);
  });

  test('a key that is resolved just before its message is parked does not strand that', async () => {
    const announced = events('parked');
    const { send, drained, calls } = await startConsumer(({ store, replica, once }) => {
      const slow = store();
      const { queue } = slow.parking;
      const { write } = queue;
      queue.write = async (name, changes) => {
        if (at(changes, 0).kind === 'add') await once.admin.unknown.resolve('charge', 'a1', { done: true });
        return write(name, changes);
      };
      return { call: timesOut, on: replica({ store: slow }) };
    });
    await send('a1');
    await drained();
    expect([announced.seen.length, calls.length]).toEqual([1, 1]);
  });
}
