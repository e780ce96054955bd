import { mongodbHarness, sqlHarness } from 'onceward/testing/conformance';
import pg from 'pg';
import { onTestFinished } from 'vitest';
import { ENGINES } from './stores/engines.js';
import { loadLibrary } from './stores/libraries.js';
import { range } from './waiting.js';

export { setUp } from '../../dist/testing/conformance/support/application.js';
export { newDatabase, temporaryFolder } from './stores/engines.js';

export function newPool(url, options = {}) {
  const pool = new pg.Pool({ connectionString: url, ...options });
  onTestFinished(() => {
    pool.on('error', () => {});
    return pool.end();
  });
  return pool;
}

/**
 * A database of `engine`, reached through `library`, which test/support/stores/libraries.ts names. Beside what the
 * suites need it has a `url`, and the `address` that test/support/open-store.ts connects to.
 */
export function storeHarness(engine, library, { pool, store, ...where } = {}) {
  async function create(hints) {
    const database = await ENGINES[engine].createDatabase({ ...where, ...hints });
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
      store: (options) => adapter.store(storesClient(), { ...store, ...options }),
      begin: () => adapter.begin(adapter.joinsOwnPoolOnly ? first : client()),
      notTransactions: () => adapter.roots(client()),
    };
  }
  return engine === 'mongodb'
    ? mongodbHarness({ create })
    : sqlHarness({ database: engine, placeholders: '?', create });
}

export const sqliteHarness = storeHarness('sqlite', 'sqlite');
export const pgHarness = (options) => storeHarness('postgres', 'pg', options);
