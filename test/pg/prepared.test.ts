import { pgStore } from 'onceward/pg';
import { expect, test } from 'vitest';
import { newPool, pgHarness, setUp } from '../support/databases.js';
import { eventually, range } from '../support/waiting.js';

/** `run` makes one statement the handler of a new key, on the only connection. */
async function start(options?) {
  const context = await setUp(pgHarness());
  const pool = newPool(context.url, { max: 1 });
  const statements = [];
  const handle = async (id, { tx }) => (await tx.query(...statements[id])).rows;
  const op = context.define({ key: (id) => id, handle }, context.replica({ store: pgStore(pool, options) }));
  return {
    ...context,
    pool,
    run: (...statement) => op(statements.push(statement) - 1),
    prepared: async () =>
      (await pool.query('select statement from pg_prepared_statements')).rows.map((row) => row.statement),
  };
}

const INSERT = 'insert into ledger (entry) values ($1)';

test('writes are prepared, unless they return rows or that is turned off', async () => {
  for (const [options, expected] of [
    [undefined, [INSERT]],
    [{ prepare: false }, []],
  ]) {
    const { run, prepared } = await start(options);
    for (const sql of [INSERT, `${INSERT} returning entry`, 'select $1::text']) await run(sql, ['a']);
    expect(await prepared()).toEqual(expected);
  }
});

test('their number is bounded, and a name that is used again runs its new statement', async () => {
  const { run, prepared, ledger } = await start();
  const book = (n) => run(`insert into ledger (entry) values ('${n}' || $1)`, ['']);
  for (const n of range(40)) await book(n);
  expect((await prepared()).length).toBeLessThanOrEqual(32);
  // After a failure the names are handed out anew.
  await expect(run("insert into ledger (entry) values ('0' || $1)", [null])).rejects.toThrow('not-null');
  for (const n of range(40).reverse()) await book(n);
  expect(await ledger()).toEqual([...range(40), ...range(40).reverse()].map(String));
});

test('neither DISCARD ALL nor a value that pg cannot serialize fails the next call', async () => {
  const { run, pool, ledger } = await start();
  await run(INSERT, ['a']);
  await pool.query('discard all');
  await run(INSERT, ['b']);
  await expect(run(INSERT, [{ cents: 1n }])).rejects.toThrow('BigInt');
  await run('insert into ledger (entry) values (upper($1))', ['c']);
  await run(INSERT, ['d']);
  expect(await ledger()).toEqual(['a', 'b', 'C', 'd']);
});

test('a statement picks up a column’s new type by itself', async () => {
  const { run, outside } = await start();
  await outside('create table totals (cents integer)');
  await run('insert into totals values ($1)', [1]);
  await outside('alter table totals alter cents type bigint');
  await eventually(() => run('insert into totals values ($1)', [2 ** 40]));
  expect(await outside('select cents from totals order by cents')).toEqual([
    { cents: '1' },
    { cents: String(2 ** 40) },
  ]);
});

test.each(['a handler', 'the application'])(
  'a statement is not carried over to the schema that %s switches to',
  async (who) => {
    const { define, replica, script, outside, url } = await setUp(pgHarness());
    await script('create schema a; create table a.t (v real); create schema b; create table b.t (v numeric)');
    const pool = newPool(url, { max: 1 });
    async function handle({ id }, { tx }) {
      if (who === 'a handler') await tx.query("select set_config('search_path', $1, true)", [id]);
      await tx.query('insert into t values ($1)', ['1234567.89']);
    }
    const op = define({ handle }, replica({ store: pgStore(pool, { schema: 'public' }) }));
    for (const id of ['a', 'b']) {
      if (who === 'the application') await pool.query(`set search_path = ${id}`);
      await op({ id });
    }
    expect(await outside('select v from b.t')).toEqual([{ v: '1234567.89' }]);
  },
);

test("a quoted 'now' is each transaction’s own", async () => {
  const { run, outside } = await start();
  await outside('create table stamps (id integer, at timestamptz)');
  for (const id of range(3)) await run("insert into stamps values ($1, 'now')", [id]);
  expect(await outside('select distinct at::text from stamps')).toHaveLength(3);
});
