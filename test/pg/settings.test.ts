import { createOnce } from 'onceward';
import { pgStore } from 'onceward/pg';
import pg from 'pg';
import { describe, expect, onTestFinished, test } from 'vitest';
import { effectsSuite } from '../../dist/testing/conformance/store/effects.js';
import { parkingSuite } from '../../dist/testing/conformance/store/parking.js';
import { recordSuite } from '../../dist/testing/conformance/store/record.js';
import { retentionSuite } from '../../dist/testing/conformance/store/retention.js';
import { schemaSuite } from '../../dist/testing/conformance/store/schema.js';
import { transactionsSuite } from '../../dist/testing/conformance/store/transactions.js';
import { newDatabase, newPool, pgHarness, setUp } from '../support/databases.js';
import { coded } from '../support/waiting.js';

describe('a database in UTC+9, at REPEATABLE READ, with old-style strings and bytes', () => {
  const harness = pgHarness({
    settings: {
      timezone: 'Asia/Tokyo',
      default_transaction_isolation: 'repeatable read',
      standard_conforming_strings: 'off',
      bytea_output: 'escape',
    },
  });
  schemaSuite(harness);
  effectsSuite(harness, 'single');
  retentionSuite(harness);
  recordSuite(harness);
  parkingSuite(harness, 'single');
});

describe('a pool in pipeline mode, with type parsers of its own', () => {
  const getTypeParser = (oid) => (oid === pg.types.builtins.INT8 ? BigInt : pg.types.getTypeParser(oid));
  const harness = pgHarness({ pool: { pipeline: true, types: { getTypeParser } } });
  transactionsSuite(harness, 'single');
  parkingSuite(harness, 'single');
});

function application(pool, options?) {
  const once = createOnce({ name: 'shop', store: pgStore(pool, options), logger: false });
  onTestFinished(() => once.close());
  return once;
}

test('the schema option takes any name, and migrate creates it', async () => {
  const pool = newPool(await newDatabase());
  const once = application(pool, { schema: `Odd "name"; it's ?` });
  await once.migrate();
  const op = once.atomic('op', { key: (id) => id, handle: () => 'value' });
  await (await once.consume(['"a"', '"a"', '{'], op)).done;
  expect([await op('a'), (await once.admin.parked.list()).items.length]).toEqual(['value', 1]);
  expect(await once.external('mail', { key: (id) => id, whenUnknown: 'hold', call: () => 'sent' })('a')).toBe('sent');
  const { rows } = await pool.query("select distinct schemaname from pg_tables where tablename like 'onceward%'");
  expect(rows).toEqual([{ schemaname: `Odd "name"; it's ?` }]);
});

test('without it the search path decides, and a handler may change that', async () => {
  const url = await newDatabase();
  await newPool(url).query('create schema staging; create schema production; create schema tenant');
  for (const schema of ['staging', 'production']) {
    const once = application(newPool(url, { options: `-c search_path=${schema}` }));
    await once.migrate();
    const handle = (_, { tx }) => tx.query('set local search_path = tenant').then(() => schema);
    const op = once.atomic('op', { key: (id) => id, handle });
    expect(await op.attempt('a')).toEqual({ status: 'applied', value: schema });
    await once.transaction(async (tx) => {
      await tx.query('set local search_path = tenant');
      expect(await op.attempt('a', { tx })).toEqual({ status: 'replayed', value: schema });
    });
  }
});

test('tx is a client that the handler cannot release, and the pool stays open after close', async () => {
  const pool = newPool(await newDatabase());
  const once = application(pool);
  await once.migrate();
  const kept = await once.transaction(async (tx) => {
    expect(tx).toBeInstanceOf(pg.Client);
    expect(() => tx.release()).toThrow('only lent');
    const viaCallback = await new Promise((resolve) => tx.query('select 1 as n', (_, result) => resolve(result.rows)));
    expect(viaCallback).toEqual([{ n: 1 }]);
    return { tx };
  });
  expect(await new Promise((resolve) => kept.tx.query('select 1', resolve))).toMatchObject(coded('TRANSACTION_ENDED'));
  await once.close();
  expect([pool.listenerCount('error'), (await pool.query('select 1')).rowCount]).toEqual([0, 1]);
  expect(() => pgStore('postgres://user:secret@127.0.0.1')).toThrow(/^pgStore needs a pool(?!.*secret)/);
});

test('the caller’s own client refuses queries while a call runs in it, and is as before afterwards', async () => {
  const { define, begin, book, ledger } = await setUp(pgHarness());
  const { tx, end } = await begin();
  const call = define()({ id: 'a' }, { tx });
  await expect(book(tx, 'inside the savepoint')).rejects.toMatchObject(coded('TRANSACTION_MISUSE'));
  await call;
  expect(tx.query).toBe(pg.Client.prototype.query);
  await end('commit');
  expect(await ledger()).toEqual(['a']);
});

test('a query that the handler did not await still counts', async () => {
  const { define, count } = await setUp(pgHarness());
  const op = define({ handle: (_, { tx }) => void tx.query('select 1 / 0').catch(() => {}) });
  await expect(op({ id: 1 })).rejects.toMatchObject(coded('TRANSACTION_ABORTED'));
  expect(await count('onceward_records')).toBe(0);
});
