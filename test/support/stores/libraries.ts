import { callbackTransaction } from '../../../dist/testing/conformance/harness/callback-transaction.js';
import { numbered } from '../../../dist/testing/conformance/harness/sql-rows.js';
import { sqliteBegin, sqliteSql } from '../../../dist/testing/conformance/harness/sqlite-client.js';

// Each library as an application would use it, here and in workers. Each is loaded only where it is used.
//   connect(url)   gives a client with `close`      store(client, options)    sql(tx, text, parameters)
//   begin(client)  gives { tx, end(how) }           roots(client)  what is no transaction

const LIBRARIES = {
  async sqlite() {
    const [{ sqliteStore }, { default: Sqlite }] = await Promise.all([
      import('onceward/sqlite'),
      import('better-sqlite3'),
    ]);
    return {
      connect(path) {
        const opened = [];
        const open = () => opened[opened.push(new Sqlite(path)) - 1];
        return { path, open, close: () => void opened.map((db) => db.close()) };
      },
      store: ({ path }, options) => sqliteStore(path, options),
      sql: sqliteSql,
      begin: ({ open }) => sqliteBegin(open()),
      roots: ({ open }) => [open()],
    };
  },

  async pg() {
    const [{ pgStore }, { default: pg }] = await Promise.all([import('onceward/pg'), import('pg')]);
    return {
      connect(url, options) {
        const pool = new pg.Pool({ connectionString: url, ...options }).on('error', () => {});
        const clients = [];
        async function alone() {
          const client = new pg.Client(url).on('error', () => {});
          clients.push(client);
          await client.connect();
          return client;
        }
        return {
          pool,
          alone,
          close: () => Promise.all([pool.on('error', () => {}), ...clients].map((each) => each.end())),
        };
      },
      // Without our listener for errors, which the store must not need.
      store: ({ pool }, options) => pgStore(pool.removeAllListeners('error'), options),
      sql: async (client, text, parameters = []) => (await client.query(numbered(text), parameters)).rows,
      async begin({ alone }) {
        const tx = await alone();
        await tx.query('begin');
        return { tx, end: async (how) => void (await tx.query(how)) };
      },
      roots: async ({ pool, alone }) => [pool, await alone()],
    };
  },

  async postgres() {
    const [{ postgresStore }, { default: postgres }] = await Promise.all([
      import('onceward/postgres'),
      import('postgres'),
    ]);
    return {
      connect(url, options) {
        const sql = postgres(url, { onnotice() {}, ...options });
        return { sql, close: () => sql.end({ timeout: 0 }) };
      },
      store: ({ sql }, options) => postgresStore(sql, options),
      sql: async (tx, text, parameters = []) => [...(await tx.unsafe(numbered(text), parameters))],
      begin: ({ sql }) => callbackTransaction(sql.begin),
      roots: ({ sql }) => [sql],
    };
  },

  async mysql2() {
    const [{ mysqlStore }, { default: mysql }] = await Promise.all([
      import('onceward/mysql'),
      import('mysql2/promise'),
    ]);
    return {
      connect(uri, options) {
        const pool = mysql.createPool({ uri, ...options });
        return { pool, close: () => pool.end().catch(() => {}) };
      },
      store: ({ pool }, options) => mysqlStore(pool, options),
      async sql(connection, text, parameters = []) {
        const [result] = await connection.query(text, parameters);
        return Array.isArray(result) ? result : [];
      },
      async begin({ pool }) {
        const tx = await pool.getConnection();
        await tx.beginTransaction();
        return { tx, end: async (how) => void (await tx.query(how)) };
      },
      roots: async ({ pool }) => [pool, await pool.getConnection()],
    };
  },

  async mongodb() {
    const [{ mongodbStore }, { MongoClient }] = await Promise.all([import('onceward/mongodb'), import('mongodb')]);
    return {
      connect(url) {
        const entry = sharedClients.get(url) ?? { client: new MongoClient(url), users: 0 };
        sharedClients.set(url, entry);
        entry.users++;
        const close = async () =>
          void (--entry.users === 0 && sharedClients.delete(url) && (await entry.client.close()));
        return { db: entry.client.db(), close };
      },
      store: ({ db }, options) => mongodbStore(db, options),
    };
  },
};

/** A MongoDB session works only with its own client, so everything in one process shares one. */
const sharedClients = new Map();

export async function loadLibrary({ engine, library }) {
  return (LIBRARIES[library] ?? (await import('./orms.js')).ORMS[library])(engine);
}
