import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { MongoClient } from 'mongodb';
import mysql from 'mysql2';
import type { LeaseStore } from 'onceward';
import { mongodbStore } from 'onceward/mongodb';
import { mysqlStore } from 'onceward/mysql';
import { pgStore } from 'onceward/pg';
import { redisStore } from 'onceward/redis';
import { sqliteStore } from 'onceward/sqlite';
import pg from 'pg';
import { createClient } from 'redis';
import { startMongo } from '../../test/servers/mongodb.js';
import { mysqlOnce, startMysql } from '../../test/servers/mysql.js';
import { startPostgres } from '../../test/servers/postgres.js';
import { startRedis } from '../../test/servers/redis.js';

export interface LargeStore {
  url: string;
  store: LeaseStore;
  /** Adds the records with these numbers, past onceward and in the order of their ids, which is far quicker. */
  fill(from: number, until: number): Promise<unknown>;
  /** What the server would do by itself within minutes. */
  settle?(): Promise<unknown>;
  stop(): Promise<unknown>;
}

const [NOW, LATER] = [Date.now(), Date.now() + 30 * 24 * 3600 * 1000];
const INSERT = 'insert into onceward_records (id, operation, created_at, expires_at)';
const numbers = (from: number, until: number): string =>
  `with recursive numbers (n) as (select ${from} union all select n + 1 from numbers where n < ${until - 1})`;

export const STORES: Record<string, () => Promise<LargeStore>> = {
  async postgres() {
    const { url, stop } = await startPostgres();
    const pool = new pg.Pool({ connectionString: url });
    return {
      url,
      store: pgStore(pool),
      fill: (from, until) =>
        pool.query(
          `${numbers(from, until)} ${INSERT} select lpad(to_hex(n), 32, '0')::uuid, 1, ${NOW}, ${LATER} + n from numbers`,
        ),
      settle: () => pool.query('vacuum analyze'),
      stop: () => pool.end().then(stop),
    };
  },

  async mysql() {
    const server = await startMysql('mysql');
    await mysqlOnce(server.url, 'create database bench');
    const url = `${server.url}/bench`;
    const pool = mysql.createPool(url);
    return {
      url,
      store: mysqlStore(pool),
      fill: (from, until) =>
        mysqlOnce(
          url,
          `set cte_max_recursion_depth = ${until}, sql_log_bin = 0;
           ${INSERT} ${numbers(from, until)} select unhex(lpad(hex(n), 32, '0')), 1, ${NOW}, ${LATER} + n from numbers`,
        ),
      settle: () => mysqlOnce(url, 'analyze table onceward_records, onceward_parked, onceward_outbox'),
      stop: () => pool.promise().end().then(server.stop),
    };
  },

  async mongodb() {
    const server = await startMongo();
    const url = `${server.url}/bench`;
    const client = new MongoClient(url);
    const records = client.db().collection<{ _id: string }>('onceward_records');
    const record = (n: number) => ({
      _id: n.toString(16).padStart(32, '0'),
      operation: 1,
      created_at: NOW,
      expires_at: LATER + n,
    });
    return {
      url,
      store: mongodbStore(client.db()),
      fill: (from, until) =>
        records.insertMany(Array.from({ length: until - from }, (_, index) => record(from + index))),
      stop: () => client.close().then(server.stop),
    };
  },

  async sqlite() {
    const folder = mkdtempSync(join(tmpdir(), 'onceward-bench-'));
    const url = join(folder, 'bench.db');
    return {
      url,
      store: sqliteStore(url),
      fill: async (from, until) =>
        new Sqlite(url)
          .exec(`${numbers(from, until)} ${INSERT} select format('%032x', n), 1, ${NOW}, ${LATER} + n from numbers`)
          .close(),
      stop: async () => rmSync(folder, { recursive: true }),
    };
  },

  async redis() {
    const { url, stop } = await startRedis({ appendfsync: 'everysec', 'auto-aof-rewrite-percentage': 0 });
    const client = await createClient({ url }).connect();
    const set = `redis.call('SET', string.format('onceward:{8yc}:%032x', n), '${NOW}  ', 'PXAT', '${LATER}')`;
    return {
      url,
      store: redisStore(client),
      fill: (from, until) => client.eval(`for n = ${from}, ${until - 1} do ${set} end`),
      stop: () => client.close().then(stop),
    };
  },
};
