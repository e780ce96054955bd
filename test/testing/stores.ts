import { pgHarness, sqliteHarness, storeHarness } from '../support/databases.js';
import { redisHarness } from '../support/redis.js';
import { server } from '../support/servers.js';

/** One for each way in which a handler's statements reach a database. */
export const TRANSACTIONAL = [
  ['SQLite', sqliteHarness],
  ['pg', pgHarness()],
  ['postgres.js', storeHarness('postgres', 'postgres')],
  ['Kysely', storeHarness('postgres', 'kysely')],
  ['MySQL', storeHarness('mysql', 'mysql2')],
  ['MongoDB', storeHarness('mongodb', 'mongodb')],
];

/** One for each way of storing. */
export const ALL = [
  ...TRANSACTIONAL.filter(([name]) => name !== 'postgres.js' && name !== 'Kysely'),
  ['Valkey', redisHarness({ library: 'node-redis', url: server('redis').url })],
  ['a Valkey cluster', redisHarness({ library: 'ioredis', url: server('cluster').url, isCluster: true })],
];
