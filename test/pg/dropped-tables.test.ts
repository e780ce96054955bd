import { createOnce } from 'onceward';
import { pgStore } from 'onceward/pg';
import { expect, test } from 'vitest';
import { newDatabase, newPool } from '../support/databases.js';

test('after a tool has dropped the tables and nothing else, migrate makes them anew, and fences go on rising', async () => {
  const pool = newPool(await newDatabase());
  async function migrateAndCall() {
    const once = createOnce({ name: 'shop', store: pgStore(pool) });
    await once.migrate();
    const call = once.external('call', { call: (_, { fence }) => fence, whenUnknown: 'hold' });
    const book = once.atomic('book', { handle: () => 'booked' });
    expect(await book.attempt({}, { key: 1 })).toEqual({ status: 'applied', value: 'booked' });
    return call({}, { key: 1 }).finally(() => once.close());
  }
  const before = await migrateAndCall();
  const { rows } = await pool.query("select tablename from pg_tables where schemaname = 'public'");
  await pool.query(`drop table ${rows.map(({ tablename }) => tablename).join()} cascade`);
  expect(await migrateAndCall()).toBeGreaterThan(before);
});
