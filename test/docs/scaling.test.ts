import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { newDatabase, newPool } from '../support/databases.js';
import { range } from '../support/waiting.js';
import { programsOf } from './pages.js';
import { newProject } from './project.js';

const ACCOUNTS = range(24).map((index) => `account-${index}`);
const COPIED = ['accounts', 'onceward_records', 'onceward_horizons', 'onceward_positions'];

async function open(pools) {
  const { folder, add } = newProject();
  const [sample] = programsOf('docs/scaling.md');
  const { shards, indexOf, debit } = await (await import(join(folder, add(sample)))).openShards(pools);
  onTestFinished(() => Promise.all(shards.map(({ once }) => once.close())));
  const ownedBy = (index) => ACCOUNTS.filter((account) => indexOf(account) === index);
  const order = (orderId) => (account) => debit({ account, orderId, cents: 10 }).then(({ status }) => status);
  return { ownedBy, order, orderAll: (orderId) => Promise.all(ACCOUNTS.map(order(orderId))) };
}

/** Two shards that have applied an order for each account, and are then split in four by copying `tables`. */
async function split(tables) {
  const pools = await Promise.all(range(4).map(async () => newPool(await newDatabase(), { max: 2 })));
  for (const pool of pools) await pool.query('create table accounts (id text primary key, cents integer)');
  const two = await open(pools.slice(0, 2));
  for (const index of range(2))
    await pools[index].query('insert into accounts select unnest($1::text[]), 100', [two.ownedBy(index)]);
  expect(await two.orderAll('before')).toEqual(ACCOUNTS.map(() => 'applied'));
  expect(await two.orderAll('before')).toEqual(ACCOUNTS.map(() => 'replayed'));

  const four = await open(pools);
  for (const index of range(2)) {
    for (const table of tables) {
      const { rows } = await pools[index].query(`select json_agg(each)::text as json from ${table} each`);
      const insert = `insert into ${table} select * from json_populate_recordset(null::${table}, $1)`;
      await pools[index + 2].query(insert, [rows[0].json]);
    }
  }
  for (const [index, pool] of pools.entries()) {
    expect(four.ownedBy(index)).not.toEqual([]);
    await pool.query('delete from accounts where id <> all ($1)', [four.ownedBy(index)]);
  }
  async function balances() {
    const results = await Promise.all(pools.map((pool) => pool.query('select cents from accounts')));
    return results.flatMap(({ rows }) => rows.map(({ cents }) => cents));
  }
  return { two, four, balances, moved: [...four.ownedBy(2), ...four.ownedBy(3)] };
}

test('shards that are split as the page says apply each order once', async () => {
  const { two, four, moved, balances } = await split(COPIED);
  expect(await four.orderAll('before')).toEqual(ACCOUNTS.map(() => 'replayed'));
  await expect(two.order('after')(moved[0])).rejects.toThrow('not on this shard');
  expect(await four.orderAll('after')).toEqual(ACCOUNTS.map(() => 'applied'));
  expect(await balances()).toEqual(ACCOUNTS.map(() => 80));
});

test('an account that moves without its records is debited again, as the page warns', async () => {
  const { four, moved, balances } = await split(['accounts']);
  await four.orderAll('before');
  expect((await balances()).filter((cents) => cents === 80)).toHaveLength(moved.length);
});
