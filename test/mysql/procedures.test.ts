import { describe, expect, test } from 'vitest';
import { setUp, storeHarness } from '../support/databases.js';
import { coded } from '../support/waiting.js';

// The tests' MariaDB has no system tables, and so cannot keep a procedure.
describe('on MySQL', () => {
  /** The handler books before and after it calls a procedure with this body. */
  async function start(body) {
    const context = await setUp(storeHarness('mysql', 'mysql2'));
    const { define, outside, book, sql } = context;
    await outside(`create procedure work() begin ${body}; end`);
    async function handle(_, { tx }) {
      await book(tx, 'before');
      await sql(tx, 'call work()').catch(() => {});
      await book(tx, 'after');
    }
    return { ...context, op: define({ handle }) };
  }
  const INSIDE = "insert into ledger (entry) values ('inside')";

  test.each([INSIDE, `${INSIDE}; select 1`])('a procedure shares the transaction: %s', async (body) => {
    const { op, ledger } = await start(body);
    for (const status of ['applied', 'replayed']) expect((await op.attempt({ id: 'a' })).status).toBe(status);
    expect(await ledger()).toEqual(['before', 'inside', 'after']);
  });

  test.each([`rollback; ${INSIDE}`, `rollback; ${INSIDE}; signal sqlstate '45000'`])(
    'one that rolls back and writes on leaves nothing: %s',
    async (body) => {
      const { op, ledger, count } = await start(body);
      await expect(op({ id: 'a' })).rejects.toMatchObject({ code: expect.stringMatching(/^TRANSACTION_/) });
      expect([await ledger(), await count('onceward_records')]).toEqual([[], 0]);
    },
  );

  test('one that commits and reads on does not pass for our commit', async () => {
    const { op, ledger } = await start('commit; select * from ledger');
    await expect(op({ id: 'a' })).rejects.toMatchObject(coded('TRANSACTION_MISUSE'));
    expect(await ledger()).toEqual(['before']);
  });

  test('a column is not taken for the server’s status', async () => {
    const { define, sql } = await setUp(storeHarness('mysql', 'mysql2'));
    const op = define({ handle: (_, { tx }) => sql(tx, "select 'up' as serverStatus") });
    expect(await op({ id: 'a' })).toEqual([{ serverStatus: 'up' }]);
  });
});
