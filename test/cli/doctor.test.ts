import { expect, test } from 'vitest';
import { ownServer } from '../conformance/kill.js';
import { startPostgres } from '../servers/postgres.js';
import { startRedis } from '../servers/redis.js';
import { commandFor } from '../support/command.js';
import { pgHarness, setUp, storeHarness } from '../support/databases.js';

async function durability(address, ...flags) {
  const { code, out } = await commandFor(address)('doctor', '--json', ...flags);
  const found = JSON.parse(out).findings.filter(({ check }) => check === 'durability');
  return [code, ...found.map(({ level, message }) => `${level}: ${message}`).sort()];
}
const like = (...patterns) => patterns.map((pattern) => expect.stringMatching(pattern));

test('PostgreSQL: its defaults pass, and what can lose a commit does not', async () => {
  const host = (await ownServer(startPostgres)).url;
  expect(await durability((await setUp(pgHarness({ host }))).address)).toEqual([0, ...like(/^ok/)]);
  const { address, script } = await setUp(pgHarness({ settings: { synchronous_commit: 'off' } }));
  await script('alter table ledger set unlogged');
  // The shared server does not sync.
  expect(await durability(address)).toEqual([
    6,
    ...like(
      /^problem: fsync/,
      /^problem: synchronous_commit/,
      /^warning: .*unlogged tables ledger/,
      /^warning: full_page/,
    ),
  ]);
});

test.each(['mysql', 'mariadb'])('%s: a log that is not flushed, and a table without transactions', async (engine) => {
  const { address, script } = await setUp(storeHarness(engine, 'mysql2'));
  await script('create table notes (id integer) engine = MyISAM');
  expect(await durability(address)).toEqual([
    6,
    ...like(/^problem: innodb_flush_log_at_trx_commit is 0/, /^warning: Writes to notes /),
  ]);
});

test('MongoDB: its defaults pass', async () => {
  expect(await durability((await setUp(storeHarness('mongodb', 'mongodb'))).address)).toEqual([0, ...like(/^ok/)]);
});

test('Redis: eviction, no append-only file, and one that is synced late', async () => {
  const { url, cli } = await ownServer(startRedis);
  expect(await durability({ url }, '--strict')).toEqual([0, ...like(/^ok/)]);
  await cli('config', 'set', 'appendfsync', 'everysec');
  expect([await durability({ url }), (await durability({ url }, '--strict'))[0]]).toEqual([
    [0, ...like(/^warning: appendfsync/)],
    6,
  ]);
  await cli('config', 'set', 'appendfsync', 'always', 'appendonly', 'no', 'maxmemory-policy', 'allkeys-lru');
  expect(await durability({ url })).toEqual([6, ...like(/^problem: .*appendonly/, /^problem: .*allkeys-lru/)]);
});

test('a schema from a later release is a problem', async () => {
  const { address, script } = await setUp(pgHarness());
  await script('insert into onceward_migrations values (99)');
  expect(await commandFor(address)('doctor')).toMatchObject({
    code: 6,
    out: expect.stringMatching(/problem +schema .*version 99/),
  });
});
