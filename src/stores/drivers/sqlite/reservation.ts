import type { Database } from 'better-sqlite3';
import { misuse, notInTransaction } from '../../transactional/faults.js';

export interface Reservation {
  /** False once the caller has rolled back, even if it has begun again since. */
  isHeld(): boolean;
  end(): void;
}

let lastId = 0;

/**
 * Keeps the caller's transaction from committing while our calls run in it. A synchronous COMMIT cannot be made to
 * wait, so a temporary row breaks a deferred foreign key until they are done. A rollback takes the row with it.
 */
export function reserveTransaction(db: Database): Reservation {
  if (db.inTransaction !== true) throw notInTransaction();
  if (!db.pragma('foreign_keys', { simple: true })) {
    throw misuse('{ tx } needs `pragma foreign_keys = on`, which is the default. Or use once.transaction().');
  }
  const id = ++lastId;
  db.exec(`create temp table if not exists onceward_unfinished (
      id integer primary key, parent integer references onceward_unfinished deferrable initially deferred
    ); insert into onceward_unfinished values (${id}, -1)`);
  const find = db.prepare(`select 1 from onceward_unfinished where id = ${id}`);
  const isHeld = (): boolean => {
    try {
      return find.get() !== undefined;
    } catch {
      // The rollback has taken the table too.
      return false;
    }
  };
  return { isHeld, end: () => isHeld() && db.exec(`delete from onceward_unfinished where id = ${id}`) };
}
