import { setImmediate } from 'node:timers/promises';
import type { Database } from 'better-sqlite3';
import type { Store } from '../../../core/store.js';
import { sqliteDialect, whenUnlocked } from '../../dialects/sqlite/dialect.js';
import { sqlStore } from '../../sql/store.js';
import type { TableOptions } from '../../transactional/backend.js';
import { type ClientPool, type GiveBack, pooledDriver } from '../pooled.js';
import { SqliteConnection } from './connection.js';
import { FULL_SYNC, OPEN_WAIT_MS } from './driver.js';
import { reserveTransaction } from './reservation.js';

export const isBetterSqlite3 = (db: unknown): db is Database =>
  typeof (db as Database | undefined)?.pragma === 'function';

/** For an ORM that gives its connection to one user at a time, so that a rollback takes no unrelated writes with it. */
export function storeOnBorrowedSqlite(pool: ClientPool<Database>, options: TableOptions): Store<Database> {
  function wrap(db: Database, giveBack?: GiveBack): SqliteConnection {
    if (!giveBack) return new SqliteConnection(db, reserveTransaction(db));
    // SQLite's own waiting would block the event loop, and perhaps the lock's holder with it.
    const patience = db.pragma('busy_timeout', { simple: true });
    db.exec('pragma busy_timeout = 0');
    return new SqliteConnection(db, undefined, () => {
      if (db.open) db.exec(`pragma busy_timeout = ${patience}`);
      giveBack(false);
    });
  }
  const synced = new WeakSet<Database>();
  async function prepare(_: unknown, db: Database): Promise<void> {
    // Nothing here waits for I/O, so the event loop would never get a turn.
    await setImmediate();
    if (!synced.has(db)) await whenUnlocked(OPEN_WAIT_MS, () => db.exec(FULL_SYNC));
    synced.add(db);
  }
  const driver = pooledDriver<Database, SqliteConnection>(pool, { wrap, prepare });
  return sqlStore({ ...driver, capacity: 1, isWanted: true }, sqliteDialect(options));
}
