import { expect, test } from 'vitest';
import { Rejection } from '../../../index.js';
import type { StoreHarness } from '../harness/harness.js';
import { type Definition, type Entry, type Options, setUp } from '../support/application.js';
import { testIf } from '../support/capabilities.js';
import type { Mode } from '../support/modes.js';
import { at, valueIn } from '../support/values.js';
import { range, signal } from '../support/waiting.js';

export function groupsSuite(harness: StoreHarness, mode: Mode): void {
  const start = (options?: Options) => setUp(harness, mode, options);

  test('waiting calls share a transaction, and nobody is answered before its commit', async () => {
    const { define, book, ledger } = await start();
    const [lastIsRunning, finish] = [signal(), signal()];
    const op = define<Entry<number>>({
      async handle(m, { tx }) {
        await book(tx, m.id);
        if (m.id < 3) return;
        lastIsRunning.fire();
        await finish;
      },
    });
    let answered = 0;
    const calls = range(4).map((id) => op({ id }).then(() => answered++));
    await lastIsRunning;
    expect([answered, await ledger()]).toEqual([0, []]);
    finish.fire();
    await Promise.all(calls);
    expect(await ledger()).toEqual(['0', '1', '2', '3']);
  });

  test('failures of every kind cost their neighbours only time', async () => {
    const { define, book, sql, outside, rows, ledger } = await start();
    const troubles: Record<number, (tx: unknown) => unknown> = {
      5: () => Promise.reject(new Error('throws')),
      6: () => Promise.reject(new Rejection('rejects')),
      33: () => new (class Unstorable {})(),
      34: rows.fail,
    };
    if (harness.capabilities.errorAbortsTransaction) troubles[41] = (tx) => rows.fail(tx).catch(() => {});
    if (harness.capabilities.deferredConstraints) {
      await outside('create table parents (id integer primary key)');
      await outside('create table children (parent integer references parents deferrable initially deferred)');
      troubles[20] = (tx) => sql(tx, 'insert into children values (1)');
    }
    const op = define<{ id: number; tries: string[] }>({
      orderBy: (m) => m.id % 4,
      async handle(m, { tx }) {
        m.tries.push('an edit that no later try may see');
        await book(tx, m.id);
        const trouble = troubles[m.id];
        return trouble ? trouble(tx) : [m.id, m.tries.length];
      },
    });
    const ids = range(60).flatMap((id) => (id % 3 === 0 ? [id, id] : id));
    const results = await Promise.allSettled(ids.map((id) => op.attempt({ id, tries: [] })));

    for (const [index, id] of ids.entries()) {
      const isCopy = ids[index - 1] === id;
      if (id === 6) expect(valueIn(at(results, index))).toMatchObject({ status: 'rejected', replayed: isCopy });
      else if (troubles[id]) expect(at(results, index).status).toBe('rejected');
      else expect(valueIn(at(results, index))).toEqual({ status: isCopy ? 'replayed' : 'applied', value: [id, 1] });
    }
    const booked = (await ledger()).map(Number);
    for (const lane of range(4)) {
      expect(booked.filter((id) => id % 4 === lane)).toEqual(
        range(60).filter((id) => id % 4 === lane && !troubles[id]),
      );
    }
  });

  test('a Rejection that rests on a neighbour’s undone write is not kept', async () => {
    const { define, book, rows, ledger } = await start();
    let firstRuns = 0;
    const op = define({
      orderBy: () => 'the last seat',
      async handle(m, { tx }) {
        if (m.id === 'first' && ++firstRuns > 1) throw new Error('fails on its second try');
        if ((await rows.select(tx, 'ledger')).length > 0) throw new Rejection('sold_out');
        await book(tx, m.id);
      },
    });
    const results = await Promise.allSettled([op({ id: 'first' }), op({ id: 'second' })]);
    expect([results.map(({ status }) => status), await ledger()]).toEqual([['rejected', 'fulfilled'], ['second']]);
  });

  test('transfers that lock rows in opposite orders all go through, from two replicas', async () => {
    const { define, replica, once, rows, count, book } = await start();
    await rows.create('accounts', { id: 'key', cents: 'integer' });
    for (const id of range(100)) await rows.insert(undefined, 'accounts', { id, cents: 0 });
    const definition: Definition<Entry<number>> = {
      async handle({ id }, { tx }) {
        const accounts = [(id * 37) % 100, (id * 11 + 1) % 100].sort((a, b) => a - b);
        for (const account of accounts) await rows.add(tx, 'accounts', { id: account }, { cents: 1 });
        await book(tx, id);
      },
    };
    const ops = [define(definition, once), define(definition, replica())];
    await Promise.all(range(300).map((id) => at(ops, id % 2)({ id })));
    const total = (await rows.select(undefined, 'accounts')).reduce((sum, { cents }) => sum + Number(cents), 0);
    expect([total, await count('ledger')]).toEqual([600, 300]);
  });

  testIf(harness.capabilities.parallelWrites)('a key that is held elsewhere does not make its group busy', async () => {
    const { define, begin, ledger } = await start({ wait: '100ms' });
    const op = define();
    const holder = await begin();
    await op({ id: 3 }, { tx: holder.tx });
    const outcomes = await Promise.all(range(6).map((id) => op.attempt({ id })));
    expect(outcomes.map(({ status }) => status)).toEqual(range(6).map((id) => (id === 3 ? 'busy' : 'applied')));
    await holder.end('commit');
    expect(await ledger()).toHaveLength(6);
  });

  testIf(mode === 'batch')('handleBatch gets the fresh inputs only, and must answer for each or none', async () => {
    const { once } = await start();
    const batches: string[][] = [];
    const op = once.atomic('batch', { key: (id: string) => id, handleBatch: (ids) => void batches.push(ids) });
    await op('old');
    await Promise.all(['a', 'old', 'b', 'a'].map((id) => op(id)));
    await op('old');
    expect(batches).toEqual([['old'], ['a', 'b']]);

    const short = once.atomic('short', { key: (id: string) => id, handleBatch: (ids) => ids.slice(1) });
    const results = await Promise.allSettled([short('a'), short('b')]);
    expect(results).toMatchObject([{ reason: { code: 'UNSTORABLE_VALUE' } }, { reason: { code: 'UNSTORABLE_VALUE' } }]);
  });
}
