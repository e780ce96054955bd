import { sqliteStore } from 'onceward/sqlite';
import { expect, test } from 'vitest';
import { setUp, sqliteHarness } from '../support/databases.js';
import { coded, range } from '../support/waiting.js';

test('the connection is in WAL mode with full sync', async () => {
  const { once } = await setUp(sqliteHarness);
  const read = (tx) => ['journal_mode', 'synchronous'].map((name) => tx.pragma(name, { simple: true }));
  expect(await once.transaction(read)).toEqual(['wal', 2]);
});

test('after SQLite has rolled back by itself, a handler that carries on writes nothing', async () => {
  const { define, outside, ledger, count } = await setUp(sqliteHarness);
  await outside('create table seats (id integer primary key)');
  const op = define({
    handle({ writesOn }, { tx }) {
      const book = tx.prepare("insert into ledger (entry) values ('outside the transaction')");
      try {
        tx.exec('insert or rollback into seats values (1), (1)');
      } catch {
        if (writesOn) book.run();
      }
    },
  });
  await expect(op({ id: 1, writesOn: true })).rejects.toMatchObject(coded('TRANSACTION_ENDED'));
  await expect(op({ id: 2 })).rejects.toMatchObject(coded('TRANSACTION_ABORTED'));
  expect([await ledger(), await count('onceward_records')]).toEqual([[], 0]);
});

test('statements end with their transaction, and so do open iterators', async () => {
  const { once, ledger } = await setUp(sqliteHarness);
  const { insert } = await once.transaction((tx) => {
    const insert = tx.prepare('insert into ledger (entry) values (?)');
    tx.transaction(() => ['a', 'b'].map((entry) => insert.run(entry)))();
    expect(tx.prepare('select entry from ledger').pluck().iterate().next().value).toBe('a');
    expect(() => tx.close()).toThrow('only lent');
    return { insert };
  });
  expect(() => insert.run('late')).toThrow('has ended');
  expect(() => insert.database.exec("insert into ledger (entry) values ('late')")).toThrow('has ended');
  expect(await ledger()).toEqual(['a', 'b']);
});

test('a trigger’s BEGIN and END are not mistaken for a transaction’s', async () => {
  const { once, book, ledger } = await setUp(sqliteHarness);
  await once.transaction((tx) => {
    tx.exec('create trigger shout after insert on ledger begin update ledger set entry = upper(entry); end;');
    return book(tx, 'a');
  });
  expect(await ledger()).toEqual(['A']);
});

test('the event loop keeps turning during a burst', async () => {
  const { define } = await setUp(sqliteHarness);
  const op = define();
  let done = 0;
  const burst = range(200).map((id) => op({ id }).then(() => done++));
  await burst[0];
  await new Promise(setImmediate);
  expect(done).toBeLessThan(10);
  await Promise.all(burst);
});

test('applications can share a store, which stays open until the last has closed', async () => {
  const { replica, define } = await setUp(sqliteHarness);
  const store = sqliteStore(':memory:');
  const [first, second] = [replica({ store }), replica({ store, name: 'other' })];
  await first.migrate();
  await first.close();
  expect(await define({ handle: () => 'works' }, second)({ id: 1 })).toBe('works');
});

test('a path that cannot be opened, or none, is a clear error', async () => {
  const { replica, path } = await setUp(sqliteHarness);
  await expect(replica({ store: sqliteStore(`${path}/nowhere/app.db`) }).migrate()).rejects.toMatchObject({
    ...coded('STORE_UNAVAILABLE'),
    message: expect.stringContaining('directory does not exist'),
  });
  expect(() => sqliteStore(undefined)).toThrow('must be a file name');
});

test('what one handler does to a statement does not reach another with the same text', async () => {
  const { once, outside } = await setUp(sqliteHarness);
  await outside('create table numbers as select 1 as n');
  const sql = 'select * from numbers where n = ?';
  await once.transaction((tx) => {
    const [plain, changed] = [tx.prepare(sql), tx.prepare(sql).pluck().safeIntegers().bind(1)];
    expect([plain.get(1), changed.get()]).toEqual([{ n: 1 }, 1n]);
  });
  await outside('alter table numbers add column added default 2');
  expect(await once.transaction((tx) => tx.prepare(sql).all(1))).toEqual([{ n: 1, added: 2 }]);
  await once.transaction((tx) => {
    expect(tx.defaultSafeIntegers().prepare(sql).get(1)).toEqual({ n: 1n, added: 2n });
  });
});

test('a message is undone with the better-sqlite3 transaction that it was emitted in', async () => {
  const { define, once } = await setUp(sqliteHarness);
  await define({
    handle(_, { tx, emit }) {
      const step = tx.transaction((topic) => {
        emit(topic, 1);
        if (topic === 'undone') throw new Error('boom');
      });
      step('kept');
      expect(() => step('undone')).toThrow('boom');
    },
  })({ id: 1 });
  expect((await once.admin.outbox.list()).items).toMatchObject([{ topic: 'kept' }]);
});
