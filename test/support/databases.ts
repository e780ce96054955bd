import { createOnce, NoEffect, Rejection } from 'onceward';
import pg from 'pg';
import { onTestFinished } from 'vitest';
import { inMode } from './modes.js';
import { ENGINES } from './stores/engines.js';
import { loadLibrary } from './stores/libraries.js';
import { sqlRows } from './stores/rows.js';
import { range } from './waiting.js';

export { newDatabase, temporaryFolder } from './stores/engines.js';

// What the conformance suites need of a store: `create` gives an empty database for one test.
//   address           what test/support/open-store.ts connects to
//   store(options)    a new store on it, as another replica would make
//   rows              the application's tables, as test/support/stores/rows.ts describes
//   begin()           a transaction that the application opened itself
//   notTransactions() things that might be passed as { tx } by mistake
// and where the database has SQL:
//   sql(tx, ...)      a statement through a handler's tx, with ? for parameters
//   outside(...)      a statement on a connection that onceward knows nothing of

export function newPool(url, options = {}) {
  const pool = new pg.Pool({ connectionString: url, ...options });
  onTestFinished(() => {
    pool.on('error', () => {});
    return pool.end();
  });
  return pool;
}

/** A database of `engine`, reached through `library`, which test/support/stores/libraries.ts names. */
export function storeHarness(engine, library, { pool, ...where } = {}) {
  const { capabilities, createDatabase } = ENGINES[engine];
  return {
    capabilities: { transactions: true, ...capabilities },
    async create(hints = {}) {
      const database = await createDatabase({ ...where, ...hints });
      const address = { engine, library, url: database.url };
      const { connect, ...adapter } = await loadLibrary(address);
      function connected() {
        const client = connect(database.url, pool);
        onTestFinished(() => client.close());
        return client;
      }
      // Some libraries connect before they can give a store, and a test's replicas are made synchronously.
      const ready = adapter.isSlowToConnect
        ? await Promise.all(range(8).map(() => adapter.initialized(connected())))
        : [];
      const client = () => ready.pop() ?? connected();
      let first: unknown;
      function storesClient() {
        const made = client();
        first ??= made;
        return made;
      }
      return {
        ...database,
        address,
        sql: adapter.sql,
        rows: adapter.rows ? adapter.rows(database) : sqlRows(engine, adapter.sql, database.outside),
        store: (options) => adapter.store(storesClient(), options),
        async begin() {
          const transaction = await adapter.begin(adapter.joinsOwnPoolOnly ? first : client());
          onTestFinished(() => transaction.end('rollback').catch(() => {}));
          return transaction;
        },
        notTransactions: async () => [...(await adapter.roots(client())), {}, null],
      };
    },
  };
}

export const sqliteHarness = storeHarness('sqlite', 'sqlite');
export const pgHarness = (options) => storeHarness('postgres', 'pg', options);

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
  const db = await harness.create({ isMigrated: true });
  const replica = (more = {}) => {
    const once = createOnce({
      name: 'shop',
      logger: false,
      cleanup: false,
      counts: false,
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
  const { rows } = db;
  await rows.create('ledger', { position: 'serial', entry: 'text' });
  const book = (tx, entry) => rows.append(tx, String(entry));
  return {
    ...common,
    book,
    ledger: async () => (await rows.select(undefined, 'ledger', {}, 'position')).map(({ entry }) => entry),
    count: rows.count,
    /** By default the operation is keyed by `id`, and books that. */
    define: (definition = {}, on = once, name = 'book') =>
      on.atomic(
        name,
        inMode(mode, { key: (m) => m.id, handle: async (m, { tx }) => void (await book(tx, m.id)), ...definition }),
      ),
  };
}
