import { createRequire } from 'node:module';
import { setImmediate } from 'node:timers/promises';
import type { Database } from 'better-sqlite3';
import { messageOf, OncewardError } from '../../../core/errors.js';
import { whenUnlocked } from '../../dialects/sqlite/dialect.js';
import type { Driver } from '../../transactional/driver.js';
import { SqliteConnection } from './connection.js';
import { reserveTransaction } from './reservation.js';

export const OPEN_WAIT_MS = 10_000;
/** Without fullfsync, macOS reports a write as done while it is still in the drive's cache. */
export const FULL_SYNC = 'pragma synchronous = full; pragma fullfsync = on';

export function sqliteDriver(path: string): Driver<Database, Database, SqliteConnection> {
  const Sqlite = loadBetterSqlite3();
  let db: Database | undefined;

  async function open(): Promise<Database> {
    const opened = new Sqlite(path, { timeout: 0 });
    try {
      await whenUnlocked(OPEN_WAIT_MS, () => opened.exec(`pragma journal_mode = wal; ${FULL_SYNC}`));
      return opened;
    } catch (error) {
      opened.close();
      throw error;
    }
  }

  return {
    capacity: 1,
    // Nothing here waits for I/O, so without a turn of the event loop between transactions it would never get one.
    isWanted: true,
    async connect() {
      await setImmediate();
      db ??= await open();
      return new SqliteConnection(db);
    },
    adopt: (tx) => new SqliteConnection(tx, reserveTransaction(tx)),
    open: () => () => {
      db?.close();
      db = undefined;
    },
  };
}

function loadBetterSqlite3(): typeof import('better-sqlite3') {
  try {
    return createRequire(import.meta.url)('better-sqlite3');
  } catch (error) {
    throw new OncewardError(
      'STORE_UNAVAILABLE',
      `better-sqlite3 cannot be loaded: ${messageOf(error).split('\n')[0]}. Run \`npm install better-sqlite3\`.`,
      error,
    );
  }
}
