import { expect, test } from 'vitest';
import { NoEffect } from '../../../index.js';
import type { StoreHarness } from '../harness/harness.js';
import type { Definition, Entry } from '../support/application.js';
import { testIf } from '../support/capabilities.js';
import { setUpCharges, timesOut } from '../support/charges.js';
import { mailbox } from '../support/mailbox.js';
import type { Mode } from '../support/modes.js';
import { coded, eventually, range, signal } from '../support/waiting.js';

/** During a deploy, one name can be external in some processes and atomic in others. */
export function kindsSuite(harness: StoreHarness, mode: Mode): void {
  async function start() {
    const context = await setUpCharges(harness, {}, mode);
    const atomic = (definition?: Definition<Entry>, on = context.replica()) => context.define(definition, on, 'charge');
    return { ...context, atomic };
  }

  test('a call that is running keeps an atomic handler off its key, which then replays it', async () => {
    const { charge, atomic, ledger } = await start();
    const [started, finish] = [signal(), signal<string>()];
    const running = charge({ call: () => started.fire() ?? finish })({ id: 'a' });
    await started;
    const op = atomic();
    expect(await Promise.allSettled(['before', 'a', 'a', 'after'].map((id) => op({ id })))).toMatchObject([
      { status: 'fulfilled' },
      { reason: coded('UNFINISHED') },
      { reason: coded('UNFINISHED') },
      { status: 'fulfilled' },
    ]);
    expect(await op.attempt({ id: 'a', cents: 2 })).toEqual({ status: 'conflict' });
    finish.fire('receipt');
    await running;
    expect(await op.attempt({ id: 'a' })).toEqual({ status: 'replayed', value: 'receipt' });
    expect((await ledger()).sort()).toEqual(['after', 'before']);
  });

  test('a call in doubt holds its key against atomic handlers, clean-up and `forget` until it is resolved', async () => {
    const { once, charge, atomic, ledger, store } = await start();
    const external = charge({ call: timesOut, keep: '1h' });
    const op = atomic();
    for (const id of ['done', 'not done']) await external.attempt({ id });
    await store().rehearsal.advance(86_400_000);
    await once.admin.prune();
    await expect(once.admin.forget('charge', 'done')).rejects.toMatchObject(coded('BUSY'));
    expect(await once.admin.explain('charge', 'done')).toMatchObject({ state: 'unknown', record: undefined });
    for (const id of ['done', 'not done']) await expect(op({ id })).rejects.toMatchObject(coded('UNFINISHED'));

    await once.admin.unknown.resolve('charge', 'done', { done: true, value: 'receipt' });
    await once.admin.unknown.resolve('charge', 'not done', { done: false });
    expect([await op.attempt({ id: 'done' }), await op.attempt({ id: 'not done' }), await ledger()]).toEqual([
      { status: 'replayed', value: 'receipt' },
      { status: 'applied', value: undefined },
      ['not done'],
    ]);
  });

  test('a call that had no effect leaves its key to an atomic handler', async () => {
    const { charge, atomic, ledger } = await start();
    await expect(charge({ call: () => Promise.reject(new NoEffect('refused')) })({ id: 'a' })).rejects.toThrow();
    await atomic()({ id: 'a' });
    expect(await ledger()).toEqual(['a']);
  });

  test('a message whose key has a call in doubt is parked, holds back its lane, and runs once that is resolved', async () => {
    const { once, replica, charge, atomic, ledger, parked } = await start();
    await charge({ call: timesOut }).attempt({ id: 'a' });
    const [deployed, source] = [replica(), mailbox()];
    const sent = ['a', 'b'].map((id) => source.send({ id }));
    await deployed.consume(source, atomic({ orderBy: () => 'one lane' }, deployed), { retry: { attempts: 1 } });
    await Promise.all(sent);
    expect([await parked(), await ledger()]).toMatchObject([
      [{ state: 'parked', error: { code: 'UNFINISHED' } }, { state: 'held' }],
      [],
    ]);
    await once.admin.unknown.resolve('charge', 'a', { done: false });
    await eventually(async () => expect(await ledger()).toEqual(['a', 'b']));
  });

  test('of an atomic call and an external one that come together, one has the effect', async () => {
    const { charge, atomic, calls, ledger } = await start();
    const [external, op] = [charge({ call: () => undefined }), atomic()];
    for (const id of range(20)) {
      // Each of them is sometimes the first to arrive.
      await Promise.allSettled((id % 2 ? [external, op] : [op, external]).map((each) => each({ id })));
      expect(await op.attempt({ id })).toEqual({ status: 'replayed', value: undefined });
    }
    expect(calls.length + (await ledger()).length).toBe(20);
  });

  // With a single writer, every external call waits for any handler.
  testIf(harness.capabilities.parallelWrites)(
    'a handler that is running keeps an external call off its key, and holds up no other',
    async () => {
      const { charge, atomic, calls, book } = await start();
      const [started, finish] = [signal(), signal()];
      const running = atomic({
        async handle({ id }, { tx }) {
          await book(tx, id);
          await (started.fire() ?? finish);
          return 'booked';
        },
      })({ id: 'a' });
      await started;
      const external = charge({ wait: '300ms' });
      const outcomes = await Promise.all(['a', 'b', 'c'].map((id) => external.attempt({ id })));
      expect(outcomes.map(({ status }) => status)).toEqual(['busy', 'applied', 'applied']);
      finish.fire();
      await running;
      expect([await external({ id: 'a' }), calls.length]).toEqual(['booked', 2]);
    },
  );

  testIf(harness.capabilities.parallelWrites)(
    'a transaction that has been refused a key, and stays open, holds up no other call',
    async () => {
      const { charge, atomic, replica } = await start();
      const [started, finish, returned] = [signal(), signal(), signal()];
      const call = ({ id }: Entry) => (id === 'a' ? (started.fire() ?? finish.then(returned.fire)) : undefined);
      const external = charge({ call, wait: '60s' });
      const running = external.attempt({ id: 'a' });
      await started;
      const deployed = replica({ timeout: '10m' });
      const op = atomic({}, deployed);
      await deployed.transaction(async (tx) => {
        await expect(op({ id: 'a' }, { tx })).rejects.toMatchObject(coded('UNFINISHED'));
        finish.fire();
        await returned;
        for (const id of ['b', 'c']) expect(await external.attempt({ id })).toMatchObject({ status: 'applied' });
      });
      expect(await running).toMatchObject({ status: 'applied' });
    },
  );
}
