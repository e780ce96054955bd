import { AsyncLocalStorage } from 'node:async_hooks';
import { expect, test } from 'vitest';
import { Rejection } from '../../../index.js';
import type { StoreHarness } from '../harness/harness.js';
import { type Definition, type Entry, type Options, setUp } from '../support/application.js';
import { testIf } from '../support/capabilities.js';
import type { Mode } from '../support/modes.js';
import { valueIn } from '../support/values.js';
import { coded, range, signal } from '../support/waiting.js';

export function effectsSuite(harness: StoreHarness, mode: Mode): void {
  const start = (options?: Options) => setUp(harness, mode, options);

  test('a key runs once, and every repeat gets its value', async () => {
    const { define, book, ledger, replica } = await start();
    const definition: Definition<Entry> = {
      handle: async (m, { tx }) => book(tx, m.id).then(() => ({ at: new Date(), r: Math.random() })),
    };
    const op = define(definition);
    const first = await op.attempt({ id: 'a' });
    expect(first.status).toBe('applied');
    expect(await op.attempt({ id: 'a' })).toStrictEqual({ status: 'replayed', value: valueIn(first) });
    expect(await define(definition, replica())({ id: 'a' })).toStrictEqual(valueIn(first));
    expect(await ledger()).toEqual(['a']);
  });

  test('copies that race across replicas have one effect, and each gets its own key’s value', async () => {
    const { define, book, ledger, replica } = await start({ wait: '60s' });
    const definition: Definition<Entry> = {
      handle: async (m, { tx }) => book(tx, m.id).then(() => `value of ${m.id}`),
    };
    const ops = range(3).map(() => define(definition, replica()));
    const calls = ops.flatMap((op, index) => {
      const ids = range(120).map((n) => (index % 2 ? 39 - (n % 40) : n % 40));
      return ids.map(async (id) => ({ id, ...(await op.attempt({ id })) }));
    });
    const outcomes = await Promise.all(calls);
    for (const outcome of outcomes) expect(valueIn(outcome)).toBe(`value of ${outcome.id}`);
    expect(outcomes.filter(({ status }) => status === 'applied')).toHaveLength(40);
    expect((await ledger()).map(Number).sort((a, b) => a - b)).toEqual(range(40));
  });

  test('after a throw nothing is recorded, and the key runs again', async () => {
    const { define, book, ledger } = await start();
    const boom = new Error('boom');
    let isBroken = true;
    const op = define({
      async handle(m, { tx }) {
        await book(tx, m.id);
        await new Promise(setImmediate);
        await book(tx, 'second write');
        if (isBroken) throw boom;
      },
    });
    await expect(op({ id: 'a' })).rejects.toBe(boom);
    expect(await ledger()).toEqual([]);
    isBroken = false;
    expect((await op.attempt({ id: 'a' })).status).toBe('applied');
    expect(await ledger()).toEqual(['a', 'second write']);
  });

  test.each(['this process', 'another replica'])(
    'a copy in %s does the work when the first attempt fails',
    async (where) => {
      const { define, book, ledger, replica } = await start();
      const [started, fail] = [signal(), signal()];
      let runs = 0;
      const definition: Definition<Entry> = {
        async handle(m, { tx }) {
          await book(tx, m.id);
          if (++runs > 1) return 'done by the copy';
          started.fire();
          await fail;
          throw new Error('first attempt');
        },
      };
      const op = define(definition);
      const first = op({ id: 'a' });
      await started;
      const copy = (where === 'this process' ? op : define(definition, replica())).attempt({ id: 'a' });
      fail.fire();
      await expect(first).rejects.toThrow('first attempt');
      expect(await copy).toEqual({ status: 'applied', value: 'done by the copy' });
      expect(await ledger()).toEqual(['a']);
    },
  );

  test.each(['this process', 'another replica'])('a copy in %s is busy while the holder is at it', async (where) => {
    const { define, book, ledger, replica } = await start({ wait: '50ms' });
    const [started, finish] = [signal(), signal()];
    const definition: Definition<Entry> = {
      async handle(m, { tx }) {
        await book(tx, m.id);
        started.fire();
        await finish;
      },
    };
    const op = define(definition);
    const other = where === 'this process' ? op : define(definition, replica());
    const first = op({ id: 'a' });
    await started;
    expect(await other.attempt({ id: 'a' })).toEqual({ status: 'busy' });
    await expect(other({ id: 'a' })).rejects.toMatchObject(coded('BUSY'));
    finish.fire();
    await first;
    expect((await other.attempt({ id: 'a' })).status).toBe('replayed');
    expect(await ledger()).toEqual(['a']);
  });

  testIf(harness.capabilities.parallelWrites)('a burst of copies leaves the connections to other keys', async () => {
    const { define, ledger, book } = await start({ wait: '60s' });
    const [started, finish] = [signal(), signal()];
    const op = define({
      async handle(m, { tx }) {
        if (m.id === 'slow') {
          started.fire();
          await finish;
        }
        await book(tx, m.id);
      },
    });
    const burst = range(500).map(() => op({ id: 'slow' }));
    await started;
    burst.push(...range(500).map(() => op({ id: 'slow' })));
    await op({ id: 'other' });
    finish.fire();
    await Promise.all(burst);
    expect(await ledger()).toEqual(['other', 'slow']);
  });

  test('breaking the application’s own unique index is an error, not a duplicate', async () => {
    const { define, rows, count } = await start();
    await rows.create('users', { email: 'text' }, { users_email: ['email'] });
    const op = define({ handle: async (m, { tx }) => void (await rows.insert(tx, 'users', { email: m.email })) });
    await op({ id: 1, email: 'x' });
    await expect(op.attempt({ id: 2, email: 'x' })).rejects.toThrow(/duplicate|unique/i);
    expect(await count('onceward_records')).toBe(1);
  });

  test('a Rejection undoes the writes, and is kept and replayed', async () => {
    const { define, book, ledger } = await start();
    let runs = 0;
    const op = define({
      async handle(m, { tx }) {
        runs++;
        await book(tx, m.id);
        throw new Rejection('no_funds', { short: 5n, note: 'nul \0' });
      },
    });
    const rejection = expect.objectContaining({ code: 'no_funds', details: { short: 5n, note: 'nul \0' } });
    expect(await op.attempt({ id: 'a' })).toEqual({ status: 'rejected', rejection, replayed: false });
    expect(await op.attempt({ id: 'a' })).toEqual({ status: 'rejected', rejection, replayed: true });
    await expect(op({ id: 'a' })).rejects.toBeInstanceOf(Rejection);
    expect(await op.attempt({ id: 'a', other: 1 })).toEqual({ status: 'conflict' });
    expect([runs, await ledger()]).toEqual([1, []]);
  });

  test('keys compare byte for byte, and their parts do not run together', async () => {
    const { define, count, book } = await start();
    const op = define({ fingerprint: false, handle: async (_, { tx }) => void (await book(tx, 'x')) });
    const distinct = [
      ...['ab1', 'AB1', 'ab1 ', 'äb1', 'a\u0308b1', 'a\0b', 'a\0c', "'; drop table ledger; --", 'k'.repeat(1024)],
      ...[['a:b', 'c'], ['a', 'b:c'], ['a', 'b', 'c'], 'a,b,c', '1:a1:b1:c', 9007199254740992n, 9007199254740993n, 42],
    ];
    for (const id of distinct) expect((await op.attempt({ id })).status).toBe('applied');
    for (const id of [42n, '42', ['42'], ...distinct]) expect((await op.attempt({ id })).status).toBe('replayed');
    expect(await count('ledger')).toBe(distinct.length);
  });

  test('orders without their key field are all refused', async () => {
    const { define, ledger } = await start();
    const op = define<{ tenant: string; id?: string; amount: number }>({ key: (m) => [m.tenant, m.id] });
    await expect(op({ tenant: 't', amount: 1 })).rejects.toMatchObject(coded('INVALID_KEY'));
    await expect(op({ tenant: 't', amount: 2 })).rejects.toThrow('Part 2 of the key is missing');
    await expect(op(null as never)).rejects.toMatchObject(coded('INVALID_KEY'));
    expect(await ledger()).toEqual([]);
  });

  test('a key belongs to one application, one operation and one user', async () => {
    const { define, once, replica } = await start();
    const returning = (name: string): Definition<{ user: string; id: string }> => ({
      key: (m) => [m.user, m.id],
      handle: (m) => `${name} for ${m.user}`,
    });
    const charge = define(returning('charge'), once, 'charge');
    const ship = define(returning('ship'), once, 'ship');
    const elsewhere = define(returning('other'), replica({ name: 'warehouse' }), 'charge');
    for (const status of ['applied', 'replayed']) {
      expect(await charge.attempt({ user: 'A', id: 'k' })).toEqual({ status, value: 'charge for A' });
      expect(await charge.attempt({ user: 'B', id: 'k' })).toEqual({ status, value: 'charge for B' });
      expect(await ship.attempt({ user: 'A', id: 'k' })).toEqual({ status, value: 'ship for A' });
      expect(await elsewhere.attempt({ user: 'A', id: 'k' })).toEqual({ status, value: 'other for A' });
    }
  });

  test('the same key with another input is a conflict, even while the first is running', async () => {
    const { define, ledger } = await start();
    const op = define();
    const input = { id: 'k', amount: 10, at: new Date(1) };
    const outcomes = await Promise.all([input, { ...input, amount: 20 }, input].map((each) => op.attempt(each)));
    expect(outcomes.map(({ status }) => status)).toEqual(['applied', 'conflict', 'replayed']);
    await expect(op({ ...input, at: new Date(2) })).rejects.toMatchObject(coded('CONFLICT'));
    expect(await ledger()).toEqual(['k']);
  });

  test('property order, and edits by the handler or the caller, do not change an identity', async () => {
    const { define } = await start();
    const op = define<{ id: string; lines: string[] }>({
      handle(m) {
        m.id = 'edited';
        m.lines.push('edited');
        return m.lines;
      },
    });
    const input = { id: 'k', lines: ['one'] };
    const first = op(input);
    input.lines[0] = 'changed by the caller';
    expect(await first).toEqual(['one', 'edited']);
    expect((await op.attempt({ lines: ['one'], id: 'k' })).status).toBe('replayed');
  });

  test('every kind of value is the same the first time and on replay', async () => {
    const { define, book, ledger } = await start();
    const values = [
      ...[undefined, null, 0, -0, false, '', Number.NaN, 2n ** 70n, new Date(0), 'nul \0 \ud800 \' " \\ 😀'],
      ...[Buffer.from([0, 255]), new Uint8Array([1]), new Map([[1n, new Set([undefined])]]), { a: undefined }],
      'large'.repeat(10_000),
    ];
    let runs = 0;
    const op = define<Entry<number>>({
      async handle({ id }, { tx }) {
        runs++;
        await book(tx, id);
        return values[id];
      },
    });
    for (const status of ['applied', 'replayed']) {
      runs = 0;
      const outcomes = await Promise.all(values.map((_, id) => op.attempt({ id })));
      expect(outcomes).toStrictEqual(values.map((value) => ({ status, value })));
    }
    // At SERIALIZABLE a first run may be rolled back and repeated. A replay runs nothing.
    expect([runs, (await ledger()).length]).toEqual([0, values.length]);
  });

  test('what cannot be stored fails before the commit, unless there is a codec', async () => {
    class Money {
      constructor(readonly cents: number) {}
    }
    const { define, book, ledger, once } = await start({ limits: { valueBytes: 1000 } });
    const results: Record<string, unknown> = { instance: { total: new Money(5) }, large: 'x'.repeat(1000) };
    const op = define<Entry<string>>({ handle: (m, { tx }) => book(tx, m.id).then(() => results[m.id]) });
    await expect(op({ id: 'instance' })).rejects.toMatchObject({
      code: 'UNSTORABLE_VALUE',
      message: expect.stringContaining('.total'),
    });
    await expect(op({ id: 'large' })).rejects.toMatchObject(coded('LIMIT_EXCEEDED'));
    expect(await ledger()).toEqual([]);

    const codec = { encode: (money: Money) => money.cents, decode: (cents: number) => new Money(cents) };
    const price = define({ codec, handle: () => new Money(5) }, once, 'price');
    expect([await price({ id: 1 }), await price({ id: 1 })]).toStrictEqual([new Money(5), new Money(5)]);
  });

  test('equal orderBy values run one at a time, in call order, past a failure', async () => {
    const { define, book, ledger } = await start();
    const running = new Set();
    const op = define<{ id: number; account: number }>({
      orderBy: (m) => m.account,
      async handle(m, { tx }) {
        expect(running.has(m.account)).toBe(false);
        if (m.id === 7) throw new Error('seven');
        running.add(m.account);
        await book(tx, m.id).finally(() => running.delete(m.account));
      },
    });
    const results = await Promise.allSettled(range(90).map((id) => op({ id, account: id % 3 })));
    expect(results.flatMap((result, id) => (result.status === 'rejected' ? id : []))).toEqual([7]);
    const booked = (await ledger()).map(Number);
    for (const account of range(3)) {
      expect(booked.filter((id) => id % 3 === account)).toEqual(
        range(90).filter((id) => id % 3 === account && id !== 7),
      );
    }
  });

  test('a handler runs in its caller’s asynchronous context, and a batch in nobody’s', async () => {
    const { define, once } = await setUp(harness, mode);
    const storage = new AsyncLocalStorage();
    const current = () => storage.getStore();
    const op = define({ handle: current });
    const each = (use: (id: number) => Promise<unknown>) =>
      Promise.all(range(30).map((id) => storage.run(id, () => use(id))));
    expect(await each((id) => op({ id }))).toEqual(range(30).map((id) => (mode === 'batch' ? undefined : id)));
    expect(await each(() => once.transaction(current))).toEqual(range(30));
  });
}
