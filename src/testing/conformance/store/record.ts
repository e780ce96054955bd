import { expect, test } from 'vitest';
import { Rejection } from '../../../index.js';
import type { StoreHarness } from '../harness/harness.js';
import type { Entry, Lent } from '../support/application.js';
import { testIf } from '../support/capabilities.js';
import { inTurn, setUpCharges, timesOut } from '../support/charges.js';
import { at } from '../support/values.js';
import { coded, events, eventually, range, signal } from '../support/waiting.js';

export function recordSuite(harness: StoreHarness): void {
  test('its writes and messages commit with the completion, once', async () => {
    const { charge, once, replica, book, ledger, calls } = await setUpCharges(harness, { wait: '60s' });
    async function record(receipt: unknown, order: Entry, { tx, emit }: Lent): Promise<unknown> {
      await book(tx, `${receipt} for ${order.cents}`);
      emit('paid', order);
      return new AbortController();
    }
    const ops = [charge({ record }), charge({ record }, replica())];
    const values = await Promise.all(range(120).map((n) => at(ops, n % 2)({ id: n % 15, cents: 5 })));
    expect(values).toEqual(range(120).map((n) => `receipt ${n % 15}`));
    expect((await ledger()).sort()).toEqual(
      range(15)
        .map((n) => `receipt ${n} for 5`)
        .sort(),
    );
    expect([calls.length, (await once.admin.outbox.list()).items.length]).toEqual([15, 15]);
  });

  test.each([new Error('bug'), new Rejection('no')])(
    'after %s the value is kept, and only it runs again',
    async (error) => {
      const { charge, book, ledger, calls, runs, unknown, noRuns } = await setUpCharges(harness);
      const stalls = events('stalled');
      let isBroken = true;
      async function record(receipt: unknown, _: Entry, { tx }: Lent): Promise<void> {
        await book(tx, receipt);
        if (isBroken) throw error;
      }
      const op = charge({ record, lease: '1s' });
      await expect(op({ id: 'a' })).rejects.toMatchObject({ ...coded('UNFINISHED'), cause: error });
      expect((await stalls.reach(3))[2]).toMatchObject({ step: 'record', failures: 3, error });
      expect([await ledger(), await unknown(), await runs()]).toMatchObject([
        [],
        [],
        [{ finished: ['call'], step: 'record' }],
      ]);
      isBroken = false;
      await noRuns();
      expect([await ledger(), await op({ id: 'a' }), calls.length]).toEqual([['receipt a'], 'receipt a', 1]);
    },
  );

  test('an operator’s `done` is recorded without another call from anybody', async () => {
    const { charge, replica, book, ledger, noRuns } = await setUpCharges(harness);
    const record = (receipt: unknown, order: { id: string; at: Date }, { tx }: Lent) =>
      book(tx, `${receipt} at ${order.at.getTime()}`);
    await charge({ record, call: timesOut }).attempt({ id: 'a', at: new Date(7) });
    await replica().admin.unknown.resolve('charge', 'a', { done: true, value: 'by phone' });
    await noRuns();
    expect(await ledger()).toEqual(['by phone at 7']);
  });

  test('one that a deploy adds gets the input of a key that was in doubt before', async () => {
    const { charge, replica, book, ledger, noRuns } = await setUpCharges(harness);
    await charge({ call: timesOut }, replica()).attempt({ id: 'a' });
    const record = inTurn<[unknown, Entry, Lent]>(timesOut, (_: unknown, order: Entry, { tx }: Lent) =>
      book(tx, order.id),
    );
    await expect(charge({ whenUnknown: 'retry', lease: '1s', record })({ id: 'a' })).rejects.toMatchObject(
      coded('UNFINISHED'),
    );
    await noRuns();
    expect(await ledger()).toEqual(['a']);
  });

  test('an input that cannot be stored for it is refused before the call', async () => {
    const { charge, calls, runs } = await setUpCharges(harness);
    class Money {
      toJSON = () => 5;
    }
    await expect(charge({ record: () => {} })({ id: 'a', price: new Money() })).rejects.toMatchObject(
      coded('UNSTORABLE_VALUE'),
    );
    expect([calls, await runs()]).toEqual([[], []]);
  });

  testIf(harness.capabilities.parallelWrites)(
    'one that outlasts the lease runs once, and delays no other key',
    async () => {
      const { charge, replica, book, ledger, runs } = await setUpCharges(harness, { wait: '50ms' });
      const finish = signal();
      const recorded: unknown[] = [];
      async function record(receipt: unknown, { id }: Entry, { tx }: Lent): Promise<void> {
        recorded.push(id);
        await book(tx, receipt);
        if (id === 'slow') await finish;
      }
      const [op, rival] = [charge({ record, lease: '1s' }), charge({ record, lease: '1s' }, replica())];
      const slow = op({ id: 'slow' });
      await eventually(async () => expect([recorded, await runs()]).toMatchObject([['slow'], [{ state: 'waiting' }]]));
      expect([await rival.attempt({ id: 'slow' }), await op({ id: 'quick' })]).toEqual([
        { status: 'busy' },
        'receipt quick',
      ]);
      finish.fire();
      await slow;
      expect([recorded, await ledger()]).toEqual([
        ['slow', 'quick'],
        ['receipt slow', 'receipt quick'],
      ]);
    },
  );

  test('an operation that changes from atomic to external keeps its keys, and takes no { tx }', async () => {
    const { charge, define, replica, once, calls } = await setUpCharges(harness);
    await define({ handle: () => 'before' }, replica(), 'charge')({ id: 'a' });
    const op = charge();
    expect(await op({ id: 'a' })).toBe('before');
    await expect(once.transaction((tx) => op({ id: 'b' }, { tx }))).rejects.toMatchObject(coded('INVALID_OPTION'));
    expect(calls).toEqual([]);
  });
}
