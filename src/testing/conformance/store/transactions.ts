import { expect, test } from 'vitest';
import type { StoreHarness } from '../harness/harness.js';
import { type Options, setUp } from '../support/application.js';
import { testIf } from '../support/capabilities.js';
import type { Mode } from '../support/modes.js';
import { coded, signal } from '../support/waiting.js';

export function transactionsSuite(harness: StoreHarness, mode: Mode): void {
  const start = (options?: Options) => setUp(harness, mode, options);

  test('once.transaction commits on return and rolls back on a throw', async () => {
    const { once, book, ledger } = await start();
    expect(await once.transaction((tx) => book(tx, 'kept').then(() => 7))).toBe(7);
    const failing = once.transaction(async (tx) => {
      await book(tx, 'undone');
      throw new Error('boom');
    });
    const unrelated = once.transaction((tx) => book(tx, 'unrelated'));
    await expect(failing).rejects.toThrow('boom');
    await unrelated;
    expect(await ledger()).toEqual(['kept', 'unrelated']);
  });

  testIf(harness.capabilities.errorAbortsTransaction)('a caught error does not pass for a commit', async () => {
    const { define, once, book, rows, ledger, count } = await start();
    const swallow = async (tx: unknown): Promise<void> => {
      await book(tx, 'lost');
      await rows.fail(tx).catch(() => {});
    };
    const op = define({ handle: (m, { tx }) => swallow(tx).then(() => m.value) });
    const aborted = { ...coded('TRANSACTION_ABORTED'), cause: { code: harness.capabilities.sql ? '42P01' : 251 } };
    await expect(op({ id: 1 })).rejects.toMatchObject(aborted);
    await expect(op({ id: 2, value: 'stored' })).rejects.toMatchObject(aborted);
    await expect(once.transaction(swallow)).rejects.toMatchObject(aborted);
    expect([await ledger(), await count('onceward_records')]).toEqual([[], 0]);
  });

  testIf(harness.capabilities.sql)(
    'a handler may recover from a SQL error through a savepoint of its own',
    async () => {
      const { define, book, sql, ledger } = await start();
      const op = define({
        async handle(m, { tx }) {
          await sql(tx, 'savepoint mine');
          await book(tx, 'undone');
          await sql(tx, 'select * from no_such_table').catch(() => sql(tx, 'rollback to savepoint mine'));
          await book(tx, m.id);
        },
      });
      await op({ id: 'commit; rollback' });
      expect(await ledger()).toEqual(['commit; rollback']);
    },
  );

  test.each(harness.capabilities.sql ? ['commit', ' /* done */ ROLLBACK', 'end', 'begin', "select 'x'; commit"] : [])(
    'a handler cannot run %j',
    async (text) => {
      const { define, book, sql, ledger, count } = await start();
      const op = define({ handle: (m, { tx }) => book(tx, m.id).then(() => sql(tx, text)) });
      await expect(op({ id: 'a' })).rejects.toMatchObject(coded('TRANSACTION_MISUSE'));
      expect([await ledger(), await count('onceward_records')]).toEqual([[], 0]);
    },
  );

  test('tx refuses queries after its commit, even while the connection serves another call', async () => {
    const { define, book, ledger } = await start();
    let kept: unknown;
    const op = define({
      async handle(m, { tx }) {
        if (kept) await expect(book(kept, 'late')).rejects.toMatchObject(coded('TRANSACTION_ENDED'));
        kept = tx;
        await book(tx, m.id);
      },
    });
    await op({ id: 'a' });
    await op({ id: 'b' });
    await expect(book(kept, 'late')).rejects.toMatchObject(coded('TRANSACTION_ENDED'));
    expect(await ledger()).toEqual(['a', 'b']);
  });

  test('a handler that outlives its time-out is undone, and cannot write on', async () => {
    const { define, book, ledger, replica } = await start();
    const [carryOn, lateWrite] = [signal(), signal<unknown>()];
    const slow = define({
      timeout: '300ms',
      async handle(_, { tx }) {
        // On a slow machine the time is up in the middle of this.
        await book(tx, 'early').catch(() => {});
        await carryOn;
        lateWrite.fire(await book(tx, 'late').catch((error) => error));
      },
    });
    await expect(slow({ id: 'a' })).rejects.toMatchObject(coded('TIMEOUT'));
    await define({}, replica())({ id: 'a' });
    carryOn.fire();
    expect(await lateWrite).toMatchObject(coded('TRANSACTION_ENDED'));
    expect((await slow.attempt({ id: 'a' })).status).toBe('replayed');
    expect(await ledger()).toEqual(['a']);
  });

  testIf(harness.capabilities.deferredConstraints)('a failure at the commit records nothing', async () => {
    const { define, outside, sql, count } = await start();
    await outside('create table parents (id integer primary key)');
    await outside('create table children (parent integer references parents deferrable initially deferred)');
    const op = define({ handle: async (m, { tx }) => void (await sql(tx, 'insert into children values (?)', [m.id])) });
    await expect(op({ id: 1 })).rejects.toMatchObject({ code: expect.stringMatching(/23503|FOREIGNKEY/) });
    await outside('insert into parents values (1)');
    expect((await op.attempt({ id: 1 })).status).toBe('applied');
    expect(await count('children')).toBe(1);
  });

  test('close waits for calls in progress and refuses new ones', async () => {
    const { define, once, book, ledger } = await start();
    const [started, finish] = [signal(), signal()];
    const op = define({
      async handle(m, { tx }) {
        started.fire();
        await finish;
        await book(tx, m.id);
      },
    });
    void op({ id: 'a' });
    await started;
    const closing = once.close();
    await new Promise(setImmediate);
    await expect(op({ id: 'b' })).rejects.toMatchObject(coded('CLOSED'));
    finish.fire();
    await closing;
    expect(await ledger()).toEqual(['a']);
  });
}
