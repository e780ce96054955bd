import { NoEffect } from 'onceward';
import { advanceTime } from 'onceward/testing';
import { describe, expect, test } from 'vitest';
import { inTurn, setUpCharges, timesOut } from '../support/runs.js';
import { coded, events, eventually, signal } from '../support/waiting.js';
import { ALL } from './stores.js';

const order = { id: 'a' };
const statusOf = async (operation) => (await operation.attempt(order)).status;

describe.each(ALL)('advanceTime on %s', (_, harness) => {
  test('forgets a key after `keep`, and not before', async () => {
    const { once, charge } = await setUpCharges(harness);
    const [usual, lasting] = [charge(), charge({ keep: 'forever' }, once, 'lasting')];
    await Promise.all([usual(order), lasting(order)]);
    await advanceTime(once, '29d');
    expect(await statusOf(usual)).toBe('replayed');
    await advanceTime(once, '2d');
    expect(await statusOf(usual)).toBe('applied');
    await advanceTime(once, '100y');
    expect([await statusOf(usual), await statusOf(lasting)]).toEqual(['applied', 'replayed']);
    await expect(advanceTime(once, -1)).rejects.toMatchObject(coded('INVALID_OPTION'));
  });

  test('ends a lease', async () => {
    const { once, charge, replica } = await setUpCharges(harness);
    const [started, finish] = [signal(), signal()];
    const terms = { lease: '1h', wait: '1ms', whenUnknown: 'retry' };
    const holding = charge({ ...terms, call: () => Promise.all([started.fire(), finish]) }, replica())(order);
    await started;
    const successor = charge(terms);
    await advanceTime(once, '50m');
    expect(await statusOf(successor)).toBe('busy');
    await advanceTime(once, '11m');
    expect(await statusOf(successor)).toBe('applied');
    finish.fire();
    expect(await holding).toBe('receipt a');
  });

  test('passes `retryWithin`', async () => {
    const { once, charge, calls } = await setUpCharges(harness);
    const failing = charge({ call: timesOut, whenUnknown: 'retry' });
    await failing.attempt(order);
    await advanceTime(once, '22h');
    expect(await failing.attempt(order)).toMatchObject({ status: 'unknown', held: false });
    await advanceTime(once, '2h');
    expect(await failing.attempt(order)).toMatchObject({ status: 'unknown', held: true });
    expect(calls).toHaveLength(2);
  });

  test("makes a message's retry due", async () => {
    const { once, charge, parked, calls } = await setUpCharges(harness);
    const deferred = events('deferred');
    const call = inTurn(
      () => Promise.reject(new NoEffect()),
      () => 'receipt',
    );
    async function* queue() {
      yield JSON.stringify(order);
      await signal();
    }
    await once.consume(queue(), charge({ call }), { retry: { minDelay: '10h', maxDelay: '10h' } });
    await deferred.reach(1);
    const [{ retryAt }] = await parked();
    await advanceTime(once, '1h');
    expect(retryAt - (await parked())[0].retryAt).toBe(3_600_000);
    await advanceTime(once, '9h');
    await eventually(async () => expect(await parked()).toEqual([]));
    expect(calls).toHaveLength(2);
  });

  test('lets an abandoned saga be taken up', async () => {
    const { once, noRuns } = await setUpCharges(harness);
    const [started, finish] = [signal(), signal()];
    const call = inTurn(
      () => Promise.all([started.fire(), finish]),
      () => 'by the survivor',
    );
    const ship = once.saga('ship', {
      key: ({ id }) => id,
      lease: '1h',
      steps: (first) => first.external('send', { call, whenUnknown: 'retry' }),
    });
    const holding = ship(order);
    await started;
    await advanceTime(once, '2h');
    await noRuns();
    finish.fire();
    expect(await holding).toEqual({ send: 'by the survivor' });
  });

  test.runIf(harness.capabilities.transactions)('has a refused message sent again, and the one behind it', async () => {
    const { once, store } = await setUpCharges(harness);
    for (const key of [1, 2]) await once.publish('paid', key, { key, orderBy: 'account' });
    const [{ id }, behind] = (await once.admin.outbox.list()).items;
    const refused = [{ row: Number(id), error: { name: 'Error', message: 'no' }, retryInMs: 3_600_000 }];
    const relay = { application: once.name, topics: undefined, owner: 'an earlier relay' };
    const earlier = store();
    const detach = earlier.attach(() => {});
    await earlier.outbox.lead(relay, 3_600_000);
    await earlier.outbox.exchange(relay, { sent: [], blocked: [Number(behind.id)], refused }, undefined);
    await detach();
    expect((await once.admin.outbox.list()).items.map(({ state }) => state)).toEqual(['failing', 'held']);
    const sent = [];
    await once.relay(({ payload }) => sent.push(payload));
    await advanceTime(once, '2h');
    await eventually(() => expect(sent).toEqual([1, 2]));
  });
});
