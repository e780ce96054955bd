import { Rejection, sequence } from 'onceward';
import { pgStore } from 'onceward/pg';
import { describe, expect, onTestFinished, test } from 'vitest';
import { startProxy } from '../servers/proxy.js';
import { newPool, pgHarness, setUp, sqliteHarness } from '../support/databases.js';
import { mailbox } from '../support/mailbox.js';
import { MODES } from '../support/modes.js';
import { coded, events, eventually, meeting, range } from '../support/waiting.js';

/** `via` is a replica that reaches the database through `proxy`. */
async function throughProxy(mode, newFilter?, options?) {
  const context = await setUp(pgHarness(), mode, options);
  const proxy = await startProxy(context.url, newFilter);
  const via = context.replica({ store: pgStore(newPool(proxy.url)) });
  onTestFinished(() => proxy.set('up'));
  return { ...context, proxy, via };
}

/** Makes the first two handlers lock two rows in opposite orders. */
async function deadlocking({ outside }) {
  await outside('create table rows as select generate_series(0, 1) as id');
  const bothHoldOne = meeting(2);
  return async (first, tx) => {
    await tx.query("set local deadlock_timeout = '20ms'");
    await tx.query('select from rows where id = $1 for update', [first]);
    await bothHoldOne();
    await tx.query('select from rows where id = $1 for update', [1 - first]);
  };
}

describe('contention', () => {
  test.each([
    ['lets it out', (error) => Promise.reject(error)],
    ['swallows it', () => {}],
    ['makes a Rejection of it', () => Promise.reject(new Rejection('wrongly final'))],
  ])('a deadlock is retried, with a fresh input, if the handler %s', async (_, react) => {
    const context = await setUp(pgHarness());
    const lockBoth = await deadlocking(context);
    let runs = 0;
    const op = context.define({
      async handle(m, { tx }) {
        runs++;
        m.cents *= 100;
        await context.book(tx, m.cents);
        await lockBoth(m.id, tx).catch(react);
      },
    });
    await Promise.all(range(2).map((id) => op({ id, cents: id + 1 })));
    expect([runs, (await context.ledger()).sort()]).toEqual([3, ['100', '200']]);
  });

  test('retries have a bound; with { tx } there are none', async () => {
    const { define, once } = await setUp(pgHarness());
    let runs = 0;
    const op = define({
      async handle(_, { tx }) {
        runs++;
        await tx.query('do $$ begin raise serialization_failure; end $$');
      },
    });
    await expect(op({ id: 1 })).rejects.toMatchObject({ ...coded('CONTENTION'), cause: { code: '40001' } });
    expect(runs).toBe(12);
    await expect(once.transaction((tx) => op({ id: 1 }, { tx }))).rejects.toMatchObject({ code: '40001' });
    expect(runs).toBe(13);
  });

  test('handlers that query a pool of 2 instead of tx get an error that explains it', async () => {
    const { url, replica, define } = await setUp(pgHarness());
    const pool = newPool(url, { max: 2 });
    const bothRunning = meeting(2);
    const handle = () => bothRunning().then(() => pool.query('select 1').then(() => {}));
    const op = define({ handle }, replica({ store: pgStore(pool) }));
    const results = await Promise.allSettled([op({ id: 1 }), op({ id: 2 })]);
    expect(results.flatMap(({ reason }) => reason ?? [])).toMatchObject([
      { ...coded('POOL_STARVED'), message: expect.stringContaining('query through `tx`, not the pool') },
    ]);
  });

  test('the application’s own queries do not queue behind a burst of calls', async () => {
    const { url, replica, define } = await setUp(pgHarness());
    const pool = newPool(url, { max: 2 });
    const op = define({}, replica({ store: pgStore(pool) }));
    let done = 0;
    const burst = range(300).map((id) => op({ id }).then(() => done++));
    await burst[10];
    await pool.query('select 1');
    expect(done).toBeLessThan(100);
    await Promise.all(burst);
  });

  test('a statement that outlives the time-out does not keep the key', async () => {
    const { define, replica, ledger } = await setUp(pgHarness(), 'single', { wait: '60s' });
    const stuck = define({ timeout: '200ms', handle: (_, { tx }) => tx.query('select pg_sleep(600)') });
    await expect(stuck({ id: 'a' })).rejects.toMatchObject(coded('TIMEOUT'));
    await define({}, replica())({ id: 'a' });
    expect(await ledger()).toEqual(['a']);
  });
});

describe('a commit that carries the next claim', () => {
  async function onOneConnection(options) {
    const context = await setUp(pgHarness({ pool: { max: 1 } }), 'single', options);
    return { ...context, statuses: (results) => results.map(({ value, reason }) => value?.status ?? reason.code) };
  }

  test('is answered although that claim has to wait', async () => {
    const { define, begin, ledger } = await onOneConnection({ wait: '60s' });
    const op = define();
    const holder = await begin();
    await op({ id: 'held' }, { tx: holder.tx });
    const [first, second] = [op.attempt({ id: 'free' }), op.attempt({ id: 'held' })];
    expect((await first).status).toBe('applied');
    await holder.end('rollback');
    expect((await second).status).toBe('applied');
    expect(await ledger()).toEqual(['free', 'held']);
  });

  test('fails alone, and passes none of its settings on', async () => {
    const { define, outside, book, ledger, statuses } = await onOneConnection();
    await outside('create table deferred (id integer unique deferrable initially deferred)');
    const op = define({
      async handle(m, { tx }) {
        const { rows } = await tx.query(
          "select current_setting('lock_timeout') as lock, current_setting('work_mem') as memory",
        );
        expect(rows).toEqual([{ lock: '0', memory: '4MB' }]);
        await tx.query("set local work_mem = '8MB'");
        await book(tx, m.id);
        if (m.id === 1) await tx.query('insert into deferred values (1), (1)');
        if (m.id === 3) await tx.query('select 1 / 0').catch(() => {});
      },
    });
    const results = await Promise.allSettled(range(5).map((id) => op.attempt({ id })));
    expect(statuses(results)).toEqual(['applied', '23505', 'applied', 'TRANSACTION_ABORTED', 'applied']);
    expect(await ledger()).toEqual(['0', '2', '4']);
  });
});

describe.each(MODES)('connections, in %s mode', (mode) => {
  test('a cut connection fails the call and not the process, whether in use or idle', async () => {
    const { define, via, proxy, book, ledger } = await throughProxy(mode);
    const lost = events('disconnected');
    let shouldCut = true;
    const op = define(
      {
        async handle(m, { tx }) {
          await book(tx, m.id);
          if (!shouldCut) return;
          proxy.cutAll();
          await new Promise(() => {});
        },
      },
      via,
    );
    await expect(op({ id: 'a' })).rejects.toMatchObject(coded('CONNECTION_LOST'));
    shouldCut = false;
    await op({ id: 'a' });
    proxy.cutAll();
    expect(await lost.reach(1)).toMatchObject([{ from: 'store' }]);
    expect([(await op.attempt({ id: 'a' })).status, await ledger()]).toEqual(['replayed', ['a']]);
  });

  test('when the reply to a commit is lost, the caller is told so, and a consumer books once', async () => {
    let repliesToLose = 0;
    const { define, via, book, ledger, parked } = await throughProxy(mode, () => {
      let hasBooked = false;
      return (chunk, cut) => {
        hasBooked ||= chunk.includes('INSERT 0 1');
        if (!hasBooked || !chunk.includes('COMMIT') || repliesToLose === 0) return chunk;
        repliesToLose--;
        return cut();
      };
    });
    const op = define({ handle: (m, { tx }) => book(tx, m.id).then(() => m.id) }, via);
    repliesToLose = 1;
    await expect(op({ id: 'a' })).rejects.toMatchObject(coded('COMMIT_UNKNOWN'));
    expect(await op.attempt({ id: 'a' })).toEqual({ status: 'replayed', value: 'a' });

    const box = mailbox();
    await via.consume(box, op, { retry: { attempts: 1 } });
    repliesToLose = 1;
    await box.send({ id: 'b' });
    expect([repliesToLose, await ledger(), await parked()]).toEqual([0, ['a', 'b'], []]);
  });

  test('while the database is down the consumer pauses, counts no attempt, and then applies everything', async () => {
    const { define, via, proxy, book, ledger, parked } = await throughProxy(mode);
    const [lost, back] = [events('disconnected', ({ consumer }) => consumer), events('reconnected')];
    let outages = 0;
    async function handle(m, { tx }) {
      if (m.id === 20 + outages && outages < 5) {
        outages++;
        proxy.set('down');
      }
      await book(tx, m.id);
    }
    const op = define({ handle, orderBy: () => 'one lane' }, via);
    const box = mailbox();
    await via.consume(box, op, { retry: { attempts: 1 } });
    const acked = Promise.all(range(100).map((id) => box.send({ id }, { redelivered: id % 2 === 0 })));
    for (const outage of range(5)) {
      await lost.reach(outage + 1);
      await expect(op({ id: 'direct' })).rejects.toMatchObject(coded('STORE_UNAVAILABLE'));
      proxy.set('up');
      await back.reach(outage + 1);
    }
    await acked;
    expect([await ledger(), await parked()]).toEqual([range(100).map(String), []]);
  });

  test('a message that always costs its connection is parked, not tried for ever', async () => {
    const { define, once, parked, ledger, book } = await setUp(pgHarness(), mode);
    const handle = (m, { tx }) =>
      m.id === 'fatal' ? tx.query('select pg_terminate_backend(pg_backend_pid())') : book(tx, m.id);
    const box = mailbox();
    await once.consume(box, define({ handle }), { retry: { attempts: 1 } });
    await Promise.all(['a', 'fatal', 'b'].map((id) => box.send({ id })));
    expect(await parked()).toMatchObject([{ key: ['fatal'], reason: 'failed', error: { code: 'CONNECTION_LOST' } }]);
    expect((await ledger()).sort()).toEqual(['a', 'b']);
  });
});

test('a consumer stops during an outage, and acknowledges nothing that is not done', async () => {
  const { define, via, proxy } = await throughProxy('single');
  const lost = events('disconnected', ({ consumer }) => consumer);
  const box = mailbox();
  const consumer = await via.consume(box, define({}, via));
  proxy.set('down');
  for (const id of range(10)) box.send(id % 3 ? { id } : '{broken', { redelivered: id > 5 });
  await lost.reach(1);
  await consumer.stop();
  expect(box.acked).toEqual([]);
});

test('a copy that is parked during a clean-up keeps its record or is too old, and never runs again', async () => {
  const { define, once, begin, outside, book, ledger, parked } = await setUp(pgHarness(), 'single', { keep: '1ms' });
  const handle = (m, { tx }) => (m.id === 'head' ? Promise.reject(new Error('bug')) : book(tx, m.id));
  const box = mailbox();
  await once.consume(box, define({ handle, orderBy: () => 'one lane' }), { retry: { attempts: 1 } });
  const sent = { timestamp: new Date(Date.now() - 1000) };
  await box.send({ id: 'a' }, sent);
  await eventually(async () =>
    expect(
      await outside('select from onceward_records where expires_at < extract(epoch from now()) * 1000 - 2'),
    ).toHaveLength(1),
  );

  // The clean-up has deleted the record, and stops short of raising the horizon.
  const blocker = await begin();
  await blocker.tx.query('lock onceward_horizons in share mode');
  const waiters = async () =>
    (await outside("select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'"))
      .length;
  const pruning = once.admin.prune();
  await eventually(async () => expect(await waiters()).toBe(1));
  const acked = Promise.all([box.send({ id: 'head' }), box.send({ id: 'a' }, sent)]);
  await eventually(async () => expect(box.acked.length === 3 || (await waiters()) === 2).toBe(true));
  await blocker.end('commit');
  await Promise.all([pruning, acked]);

  await once.admin.parked.discard((await parked())[0].id);
  await eventually(async () => expect((await parked()).filter(({ state }) => state !== 'parked')).toEqual([]));
  expect([await ledger(), await parked()]).toMatchObject([['a'], [{ reason: 'too-old' }]]);
});

test('an outage during a run alone does not stop the consumers of other stores', async () => {
  const { define, via, proxy, book, outside, ledger } = await throughProxy('single');
  let runs = 0;
  async function handle(m, { tx }) {
    if (++runs === 1) throw new Error('to get it into the store');
    if (runs === 2) proxy.set('down');
    await book(tx, m.id);
  }
  const box = mailbox();
  await via.consume(box, define({ handle }, via), { retry: { attempts: 1 } });
  await box.send({ id: 'a' });
  const lost = events('disconnected', ({ consumer }) => consumer);
  await outside('update onceward_parked set interruptions = 1, due_at = 0');
  await lost.reach(1);

  const healthy = await setUp(sqliteHarness);
  await (await healthy.once.consume(['{"id":"b"}'], healthy.define())).done;
  expect(await healthy.ledger()).toEqual(['b']);
  proxy.set('up');
  await eventually(async () => expect(await ledger()).toEqual(['a']));
});

test('a database that goes silent fails the call instead of hanging it', async () => {
  const { define, via, proxy } = await throughProxy('single', undefined, { timeout: '1s', wait: '1ms' });
  const op = define({}, via);
  await define({ timeout: '60s' }, via, 'connect')({ id: 'a' });
  proxy.set('silent');
  await expect(op({ id: 'b' })).rejects.toMatchObject(coded('STORE_UNAVAILABLE'));
});

test('a handler’s own network error is a failure of the message, not an outage of the store', async () => {
  const { define, once, parked } = await setUp(pgHarness());
  const refused = Object.assign(new Error('connect ECONNREFUSED'), { code: 'ECONNREFUSED' });
  const box = mailbox();
  await once.consume(box, define({ handle: () => Promise.reject(refused) }), { retry: { attempts: 1 } });
  await box.send({ id: 'a' });
  expect(await parked()).toMatchObject([{ reason: 'failed', attempts: 1 }]);
});

test('no decision rests on the language of the server’s messages', async () => {
  // Rewrites the severity and the text of each error and notice, as a server with other lc_messages does.
  const translate = () => {
    let pending = Buffer.alloc(0);
    return (chunk) => {
      pending = Buffer.concat([pending, chunk]);
      let end = 0;
      while (pending.length >= end + 5 && pending.length > end + pending.readInt32BE(end + 1)) {
        const next = end + 1 + pending.readInt32BE(end + 1);
        const isReport = 'EN'.includes(String.fromCharCode(pending[end]));
        for (let field = end + 5; isReport && pending[field] !== 0; field = pending.indexOf(0, field) + 1) {
          if ('SMDHW'.includes(String.fromCharCode(pending[field])))
            pending.fill('Fehler ', field + 1, pending.indexOf(0, field));
        }
        end = next;
      }
      const whole = pending.subarray(0, end);
      pending = pending.subarray(end);
      return whole;
    };
  };
  const context = await throughProxy('single', translate);
  const { define, via, begin } = context;
  const lockBoth = await deadlocking(context);
  const locking = define({ handle: (m, { tx }) => lockBoth(m.id, tx) }, via, 'locking');
  await Promise.all([locking({ id: 0 }), locking({ id: 1 })]);

  const swallowing = define(
    { wait: '20ms', handle: (_, { tx }) => tx.query('select 1 / 0').catch(() => 'value') },
    via,
  );
  await expect(swallowing({ id: 'a' })).rejects.toMatchObject({
    code: 'TRANSACTION_ABORTED',
    cause: { severity: 'Fehle' },
  });
  await define()({ id: 'a' }, { tx: (await begin()).tx });
  expect(await swallowing.attempt({ id: 'a' })).toEqual({ status: 'busy' });
});

test('a discarded message whose id its column cannot take leaves nothing behind', async () => {
  const { define, once, outside, parked, count } = await setUp(pgHarness());
  await outside('create table things (id integer primary key, rev integer)');
  const guard = sequence({
    entity: (e) => e.id,
    number: (e) => e.rev,
    column: { table: 'things', id: 'id', name: 'rev' },
  });
  const box = mailbox();
  await once.consume(box, define({ key: undefined, guard }), { retry: { attempts: 1 } });
  await box.send({ id: 'abc', rev: 1 });
  await box.send({ id: 1, rev: 5 });
  const reruns = events('outcome');
  await once.admin.parked.discard((await parked())[0].id);
  await eventually(async () => expect(await count('onceward_parked')).toBe(1));
  expect([await parked(), reruns.seen]).toMatchObject([[{ state: 'early' }], []]);
});
