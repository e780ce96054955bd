import { expect, test } from 'vitest';
import { Rejection } from '../../../index.js';
import type { StoreHarness } from '../harness/harness.js';
import { type Entry, type Lent, type Options, setUp } from '../support/application.js';
import { testIf } from '../support/capabilities.js';
import type { Mode } from '../support/modes.js';
import { schemaOf, valueIn } from '../support/values.js';
import { coded, range, signal } from '../support/waiting.js';

export function joinedSuite(harness: StoreHarness, mode: Mode): void {
  async function start(options?: Options) {
    const context = await setUp(harness, mode, options);
    const op = context.define({
      async handle(m, { tx }) {
        await context.book(tx, m.id);
        if (m.throws) throw new Error('boom');
        if (m.rejects) throw new Rejection('no');
        return m.id;
      },
    });
    return { ...context, op };
  }

  test('the outcome is provisional until the caller commits', async () => {
    const { op, begin, ledger } = await start();
    for (const how of ['rollback', 'commit'] as const) {
      const { tx, end } = await begin();
      expect(await op.attempt({ id: 'a' }, { tx })).toEqual({ status: 'applied', value: 'a' });
      expect(await op.attempt({ id: 'a' }, { tx })).toEqual({ status: 'replayed', value: 'a' });
      expect(await ledger()).toEqual([]);
      await end(how);
    }
    expect(await op.attempt({ id: 'a' })).toEqual({ status: 'replayed', value: 'a' });
    expect(await ledger()).toEqual(['a']);
  });

  test.each(harness.capabilities.sql ? [] : ['its own', 'ours'])(
    'without savepoints, a throw or a Rejection keeps a transaction of %s from committing, even if it is caught',
    async (whose) => {
      const { op, once, begin, book, ledger, count } = await start();
      for (const [input, thrown] of [
        [{ throws: true }, 'boom'],
        [{ rejects: true }, 'no'],
      ] as const) {
        async function work(tx: unknown): Promise<void> {
          await book(tx, 'before');
          await expect(op({ id: 'a', ...input }, { tx })).rejects.toThrow(thrown);
        }
        const transaction =
          whose === 'ours' ? once.transaction(work) : begin().then(({ tx, end }) => work(tx).then(() => end('commit')));
        await expect(transaction).rejects.toMatchObject(coded('TRANSACTION_ABORTED'));
      }
      expect([await ledger(), await count('onceward_records')]).toEqual([[], 0]);
    },
  );

  test.each(harness.capabilities.sql ? ['its own', 'ours'] : [])(
    'a throw or a Rejection undoes that call alone, in a transaction of %s',
    async (whose) => {
      const { op, once, begin, book, ledger } = await start();
      async function work(tx: unknown): Promise<void> {
        await book(tx, 'before');
        const inputs = [{ id: 'a' }, { id: 'b', throws: true }, { id: 'c', rejects: true }, { id: 'd' }, { id: 'a' }];
        const results = await Promise.allSettled(inputs.map((input) => op.attempt(input, { tx })));
        expect(results.map((result) => valueIn(result)?.status)).toEqual([
          'applied',
          undefined,
          'rejected',
          'applied',
          'replayed',
        ]);
        await book(tx, 'after');
      }
      if (whose === 'ours') await once.transaction(work);
      else await begin().then(({ tx, end }) => work(tx).then(() => end('commit')));
      expect(await ledger()).toEqual(['before', 'a', 'd', 'after']);
      expect((await op.attempt({ id: 'b' })).status).toBe('applied');
      expect(await op.attempt({ id: 'c', rejects: true })).toMatchObject({ status: 'rejected', replayed: true });
    },
  );

  test('a handler can call another operation, and both commit or neither', async () => {
    const { op, define, once, ledger } = await start();
    const outer = define(
      {
        async handle(m, { tx }) {
          await op({ id: m.id }, { tx });
          if (m.throws) throw new Error('boom');
        },
      },
      once,
      'outer',
    );
    await expect(outer({ id: 0, throws: true })).rejects.toThrow('boom');
    expect(await ledger()).toEqual([]);
    await Promise.all(range(20).map((id) => outer({ id })));
    await once.transaction((tx) => outer({ id: 20 }, { tx }));
    expect((await op.attempt({ id: 0 })).status).toBe('replayed');
    expect(await ledger()).toHaveLength(21);
  });

  test('anything but an open transaction is refused', async () => {
    const { op, once, notTransactions, ledger, count } = await start();
    for (const tx of await notTransactions()) {
      await expect(op({ id: 'a' }, { tx })).rejects.toMatchObject(coded('NOT_IN_TRANSACTION'));
    }
    const { ended } = await once.transaction((tx) => ({ ended: tx }));
    await expect(op({ id: 'a' }, { tx: ended })).rejects.toMatchObject(coded('TRANSACTION_ENDED'));
    expect([await ledger(), await count('onceward_records')]).toEqual([[], 0]);
  });

  test('a call that is not awaited cannot leave its record without its writes', async () => {
    const { define, once, book, ledger, count } = await start();
    const [started, carryOn] = [signal(), signal()];
    const slow = define(
      {
        async handle(m, { tx }) {
          started.fire();
          await carryOn;
          await book(tx, m.id);
        },
      },
      once,
      'slow',
    );
    let forgotten: Promise<unknown> | undefined;
    const careless = once.transaction(async (tx) => {
      forgotten = slow({ id: 'a' }, { tx });
      await started;
      await expect(book(tx, 'beside it')).rejects.toMatchObject(coded('TRANSACTION_MISUSE'));
    });
    await expect(careless).rejects.toMatchObject({
      code: 'TRANSACTION_MISUSE',
      message: expect.stringContaining('Await it'),
    });
    carryOn.fire();
    await expect(forgotten).rejects.toMatchObject({ name: 'OncewardError' });
    expect([await ledger(), await count('onceward_records')]).toEqual([[], 0]);
  });

  test.each(['rollback', 'commit'] as const)(
    'a %s that comes while calls are still running splits none of them',
    async (how) => {
      const { define, once, begin, book, ledger } = await start();
      const [halfDone, carryOn] = [signal(), signal()];
      async function handle(m: Entry, { tx }: Lent): Promise<void> {
        await book(tx, `debit ${m.id}`);
        halfDone.fire();
        await carryOn;
        await book(tx, `credit ${m.id}`);
      }
      const transfer = define({ handle, input: schemaOf<Entry>(async () => true) }, once, 'transfer');
      const { tx, end } = await begin();
      const calls = Promise.allSettled(['a', 'b'].map((id) => transfer({ id }, { tx })));
      await halfDone;
      // Where it can, the connection goes straight on to another transaction, as a pooled one would.
      const ending = end(how)
        .catch(() => end('rollback'))
        .then(() => end('begin'));
      await new Promise(setImmediate);
      carryOn.fire();
      await Promise.all([calls, ending]);
      await end('commit');
      for (const id of ['a', 'b']) await transfer({ id });
      expect(await ledger()).toEqual(['debit a', 'credit a', 'debit b', 'credit b']);
    },
  );

  test('a call that never ends is given up with the transaction that it was lent', async () => {
    const { define, once } = await start();
    const stuck = define({ handle: () => new Promise(() => {}) }, once, 'stuck');
    const outer = define({ timeout: '100ms', handle: (m, { tx }) => stuck(m, { tx }) }, once, 'outer');
    await expect(outer({ id: 'a' })).rejects.toMatchObject(coded('TIMEOUT'));
    await once.close();
  });

  testIf(harness.capabilities.parallelWrites && harness.capabilities.sql)(
    'busy leaves the caller’s transaction usable',
    async () => {
      const { op, begin, book, ledger } = await start({ wait: '50ms' });
      const [holder, other] = [await begin(), await begin()];
      await op({ id: 'a' }, { tx: holder.tx });
      expect(await op.attempt({ id: 'a' }, { tx: other.tx })).toEqual({ status: 'busy' });
      await holder.end('rollback');
      await book(other.tx, 'still usable');
      await other.end('commit');
      expect(await ledger()).toEqual(['still usable']);
    },
  );

  testIf(harness.capabilities.errorAbortsTransaction && harness.capabilities.sql)(
    'a caught SQL error fails that call alone',
    async () => {
      const { define, once, sql, book, ledger, count } = await start();
      const op = define({ handle: (_, { tx }) => sql(tx, 'select 1 / 0').catch(() => {}) }, once, 'swallows');
      await once.transaction(async (tx) => {
        await expect(op({ id: 'a' }, { tx })).rejects.toMatchObject(coded('TRANSACTION_ABORTED'));
        await book(tx, 'kept');
      });
      expect([await ledger(), await count('onceward_records')]).toEqual([['kept'], 0]);
    },
  );
}
