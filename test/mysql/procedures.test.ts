import { describe, expect, test } from 'vitest';
import { setUp, storeHarness } from '../support/databases.js';
import { coded, meeting } from '../support/waiting.js';

const INSIDE = "insert into ledger (entry) values ('inside')";

/** The handler books before and after its input's statements. */
async function start(engine, store?) {
  const context = await setUp(storeHarness(engine, 'mysql2', { store }));
  const { define, book, sql } = context;
  async function handle({ statements, isCaught }, { tx }) {
    await book(tx, 'before');
    for (const statement of statements) await sql(tx, statement).catch((error) => isCaught || Promise.reject(error));
    await book(tx, 'after');
  }
  const op = define({ handle, fingerprint: false });
  const left = async () => [await context.ledger(), await context.count('onceward_records')];
  return { ...context, op, left };
}

describe.each(['mysql', 'mariadb'])('on %s', (engine) => {
  const COMMITS = ["prepare step from 'commit'", 'execute step'];

  test('by default, what could commit unseen is refused before it is sent', async () => {
    const { op, left, ledger } = await start(engine);
    for (const statements of [
      ['call work()'],
      ['/* why */ CALL`work`'],
      ['/*!50000 call work() */'],
      ['do 0; call work()'],
      ["do 0; # don't\ncall work()"],
      ["do '#'; do 1--1; call work()"],
      ['set statement max_statement_time = 1 for call work()'],
      ["execute immediate 'commit'"],
      COMMITS,
    ]) {
      await expect(op({ id: 'a', statements }), String(statements)).rejects.toMatchObject({
        ...coded('TRANSACTION_MISUSE'),
        message: expect.stringContaining('procedures: true'),
      });
      expect(await left()).toEqual([[], 0]);
    }
    await op({ id: 'a', statements: ["select 'ring; call me' as `call`, 1 as execute for update # not this; call"] });
    expect(await ledger()).toEqual(['before', 'after']);
  });

  test('with `procedures`, a prepared statement runs, and cannot commit', async () => {
    const { op, left } = await start(engine, { procedures: true });
    await expect(op({ id: 'a', statements: COMMITS })).rejects.toThrow('XAER_RMFAIL');
    expect(await left()).toEqual([[], 0]);
    await op({ id: 'a', statements: [`prepare step from "${INSIDE}"`, 'execute step'] });
    expect(await left()).toEqual([['before', 'inside', 'after'], 1]);
  });

  test('`{ tx }` allows it in a transaction of ours, and not in the caller’s own', async () => {
    const { op, once, begin, left } = await start(engine, { procedures: true });
    const { tx, end } = await begin();
    await expect(op({ id: 'a', statements: COMMITS }, { tx })).rejects.toMatchObject(coded('TRANSACTION_MISUSE'));
    await end('commit');
    expect(await left()).toEqual([[], 0]);
    await once.transaction((tx) => op({ id: 'a', statements: ["prepare step from 'do 0'", 'execute step'] }, { tx }));
    expect(await left()).toEqual([['before', 'after'], 1]);
  });

  test('a column is not taken for the server’s status', async () => {
    const { define, sql } = await start(engine);
    const op = define({ handle: (_, { tx }) => sql(tx, "select 'up' as serverStatus") }, undefined, 'read');
    expect(await op({ id: 'a' })).toEqual([{ serverStatus: 'up' }]);
  });
});

// The tests' MariaDB has no system tables, and so cannot keep a procedure.
describe('a stored procedure', () => {
  const CALLING = { id: 'a', statements: ['call work()'] };
  async function withProcedure(body) {
    const context = await start('mysql', { procedures: true });
    await context.outside(`create procedure work() begin ${body}; end`);
    return context;
  }

  test.each([INSIDE, `${INSIDE}; select 1`])('shares the transaction: %s', async (body) => {
    const { op, ledger } = await withProcedure(body);
    for (const status of ['applied', 'replayed']) expect((await op.attempt(CALLING)).status).toBe(status);
    expect(await ledger()).toEqual(['before', 'inside', 'after']);
  });

  test.each(['commit', 'rollback', 'start transaction', 'set autocommit = 1', 'create table extra (id integer)'])(
    'cannot end it, whether or not the handler catches its error: %s',
    async (ending) => {
      const { op, left } = await withProcedure(`${ending}; ${INSIDE}`);
      await expect(op(CALLING)).rejects.toThrow('XAER_RMFAIL');
      expect(await left()).toEqual([[], 0]);
      await op({ ...CALLING, isCaught: true });
      expect(await left()).toEqual([['before', 'after'], 1]);
    },
  );

  test('that swallows a deadlock has its handler run again', async () => {
    const { define, script, book, sql, ledger, outside } = await start('mysql', { procedures: true });
    await script('create table pair (id integer primary key); insert into pair values (0), (1)');
    await outside(`create procedure take(wanted integer) begin
      declare continue handler for sqlexception begin end;
      select id into @found from pair where id = wanted for update;
      insert into ledger (entry) values (concat('took ', wanted));
    end`);
    const bothHoldOne = meeting(2);
    async function handle({ id }, { tx }) {
      await book(tx, `before ${id}`);
      await sql(tx, 'select id from pair where id = ? for update', [id]).then(bothHoldOne);
      await sql(tx, 'call take(?)', [1 - id]);
    }
    const op = define({ handle }, undefined, 'transfer');
    await Promise.all([op({ id: 0 }), op({ id: 1 })]);
    expect((await ledger()).sort()).toEqual(['before 0', 'before 1', 'took 0', 'took 1']);
  });
});
