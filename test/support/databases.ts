import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { createOnce, NoEffect, Rejection } from 'onceward';
import { pgStore } from 'onceward/pg';
import { sqliteStore } from 'onceward/sqlite';
import pg from 'pg';
import { onTestFinished } from 'vitest';
import { queryOnce } from '../servers/postgres.js';
import { inMode } from './modes.js';
import { server } from './servers.js';

// What the conformance suites need of a store: `create` gives an empty database for one test.
//   address           what test/support/worker.ts connects to
//   store(options)    a new store on it, as another replica would make
//   sql(tx, ...)      a statement through a handler's tx, with ? for parameters
//   outside(...)      a statement on a connection that onceward knows nothing of
//   begin()           a transaction that the application opened itself
//   notTransactions() things that might be passed as { tx } by mistake

export function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'onceward-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

async function sqliteSql(db, text, parameters = []) {
  const statement = db.prepare(text);
  if (statement.reader) return statement.all(parameters);
  statement.run(parameters);
  return [];
}

export const sqliteHarness = {
  capabilities: { transactions: true, parallelWrites: false, errorAbortsTransaction: false },
  serial: 'integer primary key',
  async create() {
    const path = join(temporaryFolder(), 'test.db');
    const connect = () => {
      const db = new Sqlite(path);
      onTestFinished(() => void db.close());
      return db;
    };
    const own = connect();
    return {
      path,
      address: path,
      store: (options) => sqliteStore(path, options),
      sql: sqliteSql,
      outside: (text, parameters) => sqliteSql(own, text, parameters),
      script: async (text) => void own.exec(text),
      async begin() {
        const tx = connect().exec('begin immediate');
        return { tx, end: async (how) => void tx.exec(how) };
      },
      notTransactions: async () => [own, {}, null],
    };
  },
};

async function pgSql(client, text, parameters = []) {
  let count = 0;
  const numbered = text.replace(/\?/g, () => `$${++count}`);
  return (await client.query(numbered, parameters)).rows;
}

export function newPool(url, options = {}) {
  const pool = new pg.Pool({ connectionString: url, ...options });
  onTestFinished(() => {
    pool.on('error', () => {});
    return pool.end();
  });
  return pool;
}

/** Returns the URL of a new database on `host`. `via` is what to connect through. */
export async function newDatabase({ settings = {}, host: url = server('postgres').url, via = url } = {}) {
  const name = `test_${randomUUID().replaceAll('-', '')}`;
  await queryOnce(url, `create database ${name}`);
  for (const [setting, value] of Object.entries(settings)) {
    await queryOnce(url, `alter database ${name} set ${setting} = '${value}'`);
  }
  onTestFinished(() => queryOnce(url, `drop database ${name} with (force)`).then(() => {}));
  return via.replace(/[^/]*$/, name);
}

export function pgHarness({ pool = {}, ...database } = {}) {
  return {
    capabilities: { transactions: true, parallelWrites: true, errorAbortsTransaction: true },
    serial: 'bigint generated always as identity',
    async create() {
      const url = await newDatabase(database);
      const own = newPool(url).on('error', () => {});
      const connect = async () => {
        const client = new pg.Client(url).on('error', () => {});
        onTestFinished(() => client.end());
        await client.connect();
        return client;
      };
      return {
        url,
        address: url,
        store: (options) => pgStore(newPool(url, pool), options),
        sql: pgSql,
        outside: (text, parameters) => pgSql(own, text, parameters),
        script: async (text) => void (await own.query(text)),
        async begin() {
          const tx = await connect();
          await tx.query('begin');
          return { tx, end: async (how) => void (await tx.query(how)) };
        },
        notTransactions: async () => [own, await connect(), {}, null],
      };
    },
  };
}

/** The same handlers as calls to another system, whose ledger takes a call's entries unless it throws. */
function externalLedger(once) {
  const entries = [];
  const book = async (tx, entry) => void tx.push(String(entry));
  function define({ handle = (m, { tx }) => book(tx, m.id), ...definition } = {}, on = once, name = 'book') {
    async function call(input) {
      const tx = [];
      try {
        const value = await handle(input, { tx });
        entries.push(...tx);
        return value;
      } catch (error) {
        throw error instanceof Rejection ? error : new NoEffect(error);
      }
    }
    return on.external(name, { key: (m) => m.id, call, whenUnknown: 'hold', ...definition });
  }
  return { book, define, ledger: async () => [...entries] };
}

/** A migrated database with a ledger, and an application on it. */
export async function setUp(harness, mode = 'single', options = {}) {
  const db = await harness.create();
  const replica = (more = {}) => {
    const once = createOnce({
      name: 'shop',
      logger: false,
      cleanup: false,
      store: more.store ?? db.store(),
      ...options,
      ...more,
    });
    onTestFinished(() => once.close());
    return once;
  };
  const once = replica();
  await once.migrate();
  const common = { ...db, once, replica, parked: async () => (await once.admin.parked.list({ limit: 1000 })).items };
  if (mode === 'external') return { ...common, ...externalLedger(once) };
  // No unique index: only onceward stands between a duplicate and a second row.
  await db.outside(`create table ledger (position ${harness.serial}, entry text not null)`);
  const book = (tx, entry) => db.sql(tx, 'insert into ledger (entry) values (?)', [String(entry)]);
  return {
    ...common,
    book,
    ledger: async () => (await db.outside('select entry from ledger order by position')).map(({ entry }) => entry),
    count: async (table) => Number((await db.outside(`select count(*) as n from ${table}`))[0].n),
    /** By default the operation is keyed by `id`, and books that. */
    define: (definition = {}, on = once, name = 'book') =>
      on.atomic(
        name,
        inMode(mode, { key: (m) => m.id, handle: async (m, { tx }) => void (await book(tx, m.id)), ...definition }),
      ),
  };
}
