import mysql from 'mysql2/promise';
import { Rejection } from 'onceward';
import { mysqlStore } from 'onceward/mysql';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { startProxy } from '../servers/proxy.js';
import { setUp, storeHarness } from '../support/databases.js';
import { MODES } from '../support/modes.js';
import { coded, meeting, range, signal } from '../support/waiting.js';

const DEADLOCK = 1213;

// After its four bytes of header, a packet starts with 0xff and a number for an error, and with 0 for success.
const isDeadlock = (packet: Buffer) => packet[4] === 0xff && packet.readUInt16LE(5) === DEADLOCK;
const endsTransaction = (packet: Buffer) => packet.readUIntLE(4, 3) === 0 && (packet[7] & 1) === 0;

function newPool(uri, options = {}) {
  const pool = mysql.createPool({ uri, ...options });
  onTestFinished(() => pool.end().catch(() => {}));
  return pool;
}

const SERVERS = ['mysql', 'mariadb'].flatMap((engine) => [false, true].map((procedures) => [engine, { procedures }]));

describe.each(SERVERS)('on %s with %o', (engine, store) => {
  const harness = (pool?) => storeHarness(engine, 'mysql2', { pool, store });

  /** Each `via()` is a replica that reaches the database through `proxy`. */
  async function throughProxy(mode, filter?) {
    const context = await setUp(harness(), mode, { wait: '60s' });
    const proxy = await startProxy(context.url, filter && (() => filter));
    onTestFinished(() => proxy.close());
    return { ...context, proxy, via: () => context.replica({ store: mysqlStore(newPool(proxy.url), store) }) };
  }

  test('keys and operations that the default collation takes for equal stay apart', async () => {
    const { define, once, outside, ledger } = await setUp(harness());
    const ids = ['abc', 'ABC', 'äbc', 'abc '];
    for (const op of [define({}, once, 'book'), define({}, once, 'Book')]) {
      for (const status of ['applied', 'replayed'])
        for (const id of ids) expect((await op.attempt({ id })).status).toBe(status);
    }
    expect(await ledger()).toEqual([...ids, ...ids]);
    const merged = await outside("select entry from ledger where entry = 'abc'");
    expect(merged.map(({ entry }) => entry)).toEqual(expect.arrayContaining(['ABC', 'äbc']));
  });

  describe.each(MODES)('in %s mode', (mode) => {
    test.each([
      ['FOUND_ROWS', 1],
      ['-FOUND_ROWS', 0],
    ])('new keys are told from known ones with the flag %s', async (flag, unchangedRows) => {
      const { define, once, book, ledger } = await setUp(harness({ flags: [flag] }), mode);
      const op = define({ handle: (m, { tx }) => book(tx, m.id).then(() => m.id) });
      const attempts = (...ids) => Promise.all(ids.map((id) => op.attempt({ id })));
      const [applied, replayed] = ['applied', 'replayed'].map((status) => (value) => ({ status, value }));
      expect(await attempts('a')).toEqual([applied('a')]);
      expect(await attempts('a')).toEqual([replayed('a')]);
      expect(await attempts('b', 'a', 'c')).toEqual([applied('b'), replayed('a'), applied('c')]);
      expect(await attempts('c', 'b')).toEqual([replayed('c'), replayed('b')]);
      expect((await ledger()).sort()).toEqual(['a', 'b', 'c']);
      const [result] = await once.transaction((tx) => tx.query("update ledger set entry = 'a' where entry = 'a'"));
      expect(result.affectedRows, 'the flag is in force').toBe(unchangedRows);
    });

    test('a connection cut before the commit gives one effect after the retry', async () => {
      const { define, via, proxy, book, ledger } = await throughProxy(mode);
      let runs = 0;
      async function handle(m, { tx }) {
        await book(tx, m.id);
        if (++runs > 1) return;
        proxy.cutAll();
        await new Promise(() => {});
      }
      const op = define({ handle }, via());
      await expect(op({ id: 'a' })).rejects.toMatchObject(coded('CONNECTION_LOST'));
      expect([(await op.attempt({ id: 'a' })).status, await ledger()]).toEqual(['applied', ['a']]);
    });

    test('a lost reply to the commit is reported as unknown, and the retry replays', async () => {
      let shouldCut = false;
      const { define, via, book, ledger } = await throughProxy(mode, (packet, cut) => {
        if (!shouldCut || !endsTransaction(packet)) return packet;
        shouldCut = false;
        return cut();
      });
      async function handle(m, { tx }) {
        await book(tx, m.id);
        shouldCut = true;
        return m.id;
      }
      const op = define({ handle }, via());
      await expect(op({ id: 'a' })).rejects.toMatchObject(coded('COMMIT_UNKNOWN'));
      expect([await op.attempt({ id: 'a' }), await ledger()]).toEqual([{ status: 'replayed', value: 'a' }, ['a']]);
    });
  });

  test('when the first of three on a key rolls back, the other two deadlock, and one of them books', async () => {
    let deadlocks = 0;
    const { define, via, book, outside, ledger } = await throughProxy('single', (packet) => {
      if (isDeadlock(packet)) deadlocks++;
      return packet;
    });
    const [holding, fail] = [signal(), signal()];
    async function hold(_, { tx }) {
      await book(tx, 'first');
      holding.fire();
      await fail;
      throw new Error('first');
    }
    const first = define({ handle: hold })({ id: 'a' });
    await holding;
    const others = Promise.all(range(2).map(() => define({}, via()).attempt({ id: 'a' })));
    const waiters = `select 1 from information_schema.innodb_trx join information_schema.processlist
      on id = trx_mysql_thread_id where db = database() and trx_state = 'LOCK WAIT'`;
    // InnoDB refreshes this table only when nobody has read it for 100 ms.
    await vi.waitFor(async () => expect(await outside(waiters)).toHaveLength(2), { interval: 200, timeout: 60_000 });
    fail.fire();
    await expect(first).rejects.toThrow('first');
    expect((await others).map(({ status }) => status).sort()).toEqual(['applied', 'replayed']);
    expect(await ledger()).toEqual(['a']);
    expect(deadlocks).toBeGreaterThan(0);
  });

  test.each([
    ['writes on', (locking, write) => locking.catch(() => {}).then(write)],
    ['has a write queued behind it', (locking, write) => Promise.allSettled([locking, write()])],
    ['makes a Rejection of it', (locking, write) => locking.then(write, () => Promise.reject(new Rejection('no')))],
  ])('nothing commits from an attempt whose handler swallows a deadlock and %s', async (_, react) => {
    const { define, script, book, ledger } = await setUp(harness());
    await script('create table pair (id integer primary key); insert into pair values (0), (1)');
    const bothHoldOne = meeting(2);
    const runs = [0, 0];
    const victims = [];
    async function handle({ id }, { tx }) {
      const run = ++runs[id];
      const lock = (row) => tx.query('select id from pair where id = ? for update', [row]);
      await book(tx, `${id}: before, run ${run}`);
      // The second run takes no locks, so that it cannot deadlock with the winner again.
      if (run === 1) await lock(id).then(bothHoldOne);
      const locking = run === 1 ? lock(1 - id) : Promise.resolve();
      locking.catch(({ errno }) => victims.push({ id, errno }));
      await react(locking, () => book(tx, `${id}: after, run ${run}`));
    }
    const op = define({ handle });
    await Promise.all(range(2).map((id) => op({ id })));
    expect(victims).toMatchObject([{ errno: DEADLOCK }]);
    const lastRun = (id) => (id === victims[0].id ? 2 : 1);
    expect((await ledger()).sort()).toEqual(
      range(2).flatMap((id) => [`${id}: after, run ${lastRun(id)}`, `${id}: before, run ${lastRun(id)}`]),
    );
  });

  // MariaDB reports it as a lock wait time-out, which does undo everything.
  test.runIf(engine === 'mysql')('a handler can catch the failure of its own NOWAIT', async () => {
    const { define, script, begin, sql } = await setUp(harness());
    await script('create table seats (id integer primary key); insert into seats values (1)');
    const take = (tx) => sql(tx, 'select id from seats for update nowait');
    const { tx: rival, end } = await begin();
    await take(rival);
    expect(await define({ handle: (_, { tx }) => take(tx).catch(() => 'taken') })({ id: 'a' })).toBe('taken');
    await end('rollback');
  });

  test('a statement that would commit implicitly is refused, and a temporary table is not', async () => {
    // As the docs ask for temporary tables in XA. Only MySQL has the variable, and only it reads the comment.
    const { url, replica, define, book, ledger, count, outside } = await setUp(harness());
    const pool = newPool(url);
    if (store.procedures) pool.pool.on('connection', (c) => c.query('/*!80029 set xa_detach_on_prepare = off */'));
    const app = replica({ store: mysqlStore(pool, store) });
    const op = define(
      {
        handle: ({ method, sql }, { tx }) => book(tx, 'a').then(async () => void (await tx[method](sql))),
      },
      app,
    );
    for (const sql of [
      'create table extra (id integer)',
      'ALTER TABLE ledger ADD extra integer',
      '/* why */ truncate ledger',
      "# it's needed\ncreate table extra (id integer)",
      '/*!50000 create table extra (id integer) */',
      'lock tables ledger write',
      'set autocommit = 1',
    ]) {
      for (const method of ['query', 'execute']) {
        await expect(op({ id: 'a', method, sql }), sql).rejects.toMatchObject(coded('TRANSACTION_MISUSE'));
        expect([await ledger(), await count('onceward_records')], sql).toEqual([[], 0]);
      }
    }
    expect(await outside("show tables like 'extra'")).toEqual([]);
    await op({ id: 'a', method: 'query', sql: 'create temporary table scratch (id integer)' });
    expect(await ledger()).toEqual(['a']);
  });

  test('a connection goes back to its pool, or to the caller, with the application’s settings', async () => {
    const { url, define, replica } = await setUp(harness());
    const pool = newPool(url, { connectionLimit: 1 });
    const isolation = engine === 'mysql' ? 'transaction_isolation' : 'tx_isolation';
    const settings = async (on) =>
      (
        await on.query(`select connection_id() as id, @@autocommit as autocommit, @@wait_timeout as idle,
          @@innodb_lock_wait_timeout as patience, @@${isolation} as isolation`)
      )[0][0];
    await pool.query('set session wait_timeout = 1234, session innodb_lock_wait_timeout = 77');
    const own = await settings(pool);
    expect(own).toMatchObject({ autocommit: 1, idle: 1234, patience: 77 });

    const app = replica({ store: mysqlStore(pool, { ...store, isolation: 'serializable' }) });
    let lent: unknown;
    async function handle({ id }, { tx }) {
      lent ??= await settings(tx);
      if (id === 'fails') throw new Error('bug');
    }
    const op = define({ handle }, app);
    for (const use of [
      () => op({ id: 'a' }),
      () => op({ id: 'a' }),
      () => expect(op({ id: 'fails' })).rejects.toThrow('bug'),
      () => app.transaction((tx) => op({ id: 'b' }, { tx })),
      () => app.admin.prune(),
      () => app.migrate(),
    ]) {
      await use();
      expect(await settings(pool), String(use)).toEqual(own);
    }
    expect(lent).toMatchObject({ id: own.id, autocommit: 0 });

    const tx = await pool.getConnection();
    await tx.beginTransaction();
    await op({ id: 'c' }, { tx });
    expect(await settings(tx)).toEqual(own);
  });
});
