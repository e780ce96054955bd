import { createRequire } from 'node:module';
import { setImmediate } from 'node:timers/promises';
import type { Database, Statement } from 'better-sqlite3';
import { messageOf, OncewardError } from '../../../core/errors.js';
import { whenUnlocked } from '../../dialects/sqlite/dialect.js';
import type { Connection, Driver, Guard, Parameter, Row, Witness } from '../../sql/driver.js';
import { notInTransaction, transactionEnded } from '../../sql/faults.js';
import { guardedDatabase } from './handle.js';

const OPEN_WAIT_MS = 10_000;
const CACHED_STATEMENTS = 100;

const statementsByDatabase = new WeakMap<Database, Map<string, Statement>>();

export function sqliteDriver(path: string): Driver<Database, Database> {
  const Sqlite = loadBetterSqlite3();
  let db: Database | undefined;

  async function open(): Promise<Database> {
    const opened = new Sqlite(path, { timeout: 0 });
    try {
      // Without fullfsync, macOS reports a write as done while it is still in the drive's cache.
      await whenUnlocked(OPEN_WAIT_MS, () =>
        opened.exec('pragma journal_mode = wal; pragma synchronous = full; pragma fullfsync = on'),
      );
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
    adopt(tx) {
      if (tx.inTransaction !== true) throw notInTransaction();
      return new SqliteConnection(tx);
    },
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

class SqliteConnection implements Connection<Database> {
  witness: Witness | undefined;
  /** Gone once released: the next transaction has the same database, and must not get our statements. */
  #db: Database | undefined;

  constructor(db: Database) {
    this.#db = db;
  }

  get inTransaction(): boolean {
    return this.#db?.inTransaction ?? false;
  }

  #open(): Database {
    if (!this.#db) throw transactionEnded();
    return this.#db;
  }

  async query(sql: string, parameters: readonly Parameter[] = []): Promise<Row[]> {
    const statement = prepared(this.#open(), sql);
    if (statement.reader) return statement.all(parameters) as Row[];
    statement.run(parameters);
    if (sql === 'commit') this.witness?.committed();
    return [];
  }

  async script(sql: string): Promise<Row[]> {
    this.#open().exec(sql);
    return [];
  }

  async rollBack(): Promise<void> {
    if (this.inTransaction) await this.query('rollback');
  }

  handle(guard: Guard): Database {
    return guardedDatabase(this.#open(), guard, (error) => this.witness?.statementFailed(error));
  }

  release(discard: boolean): void {
    if (discard && this.inTransaction) this.#open().exec('rollback');
    this.#db = undefined;
  }
}

function prepared(db: Database, sql: string): Statement {
  const statements = statementsByDatabase.get(db) ?? new Map<string, Statement>();
  let statement = statements.get(sql);
  if (!statement) {
    // Parking's statements differ with the number of rows, so there is no end to them.
    if (statements.size >= CACHED_STATEMENTS) statements.clear();
    statement = db.prepare(sql);
    statementsByDatabase.set(db, statements.set(sql, statement));
  }
  return statement;
}
