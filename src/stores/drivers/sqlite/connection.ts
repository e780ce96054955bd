import type { Database } from 'better-sqlite3';
import type { Parameter, SqlConnection } from '../../sql/connection.js';
import type { Guard, Witness } from '../../transactional/driver.js';
import { transactionEnded } from '../../transactional/faults.js';
import type { Row } from '../../transactional/tables.js';
import { guardedDatabase } from './handle.js';
import type { Reservation } from './reservation.js';
import { prepared } from './statements.js';

export class SqliteConnection implements SqlConnection<Database> {
  witness: Witness | undefined;
  /** Gone once released: the next transaction has the same database, and must not get our statements. */
  #db: Database | undefined;
  /** Set on the caller's own connection. */
  readonly #reservation: Reservation | undefined;

  readonly #giveBack: (() => void) | undefined;
  /** With one connection, a handler that waits for it looks like one that is slow, and both end in a time-out. */
  readonly isIdle = false;
  readonly lastHeardAt = 0;

  constructor(db: Database, reservation?: Reservation, giveBack?: () => void) {
    this.#giveBack = giveBack;
    this.#db = db;
    this.#reservation = reservation;
  }

  get inTransaction(): boolean {
    return this.#db?.inTransaction === true && (this.#reservation?.isHeld() ?? true);
  }

  #open(): Database {
    if (!this.#db || this.#reservation?.isHeld() === false) throw transactionEnded();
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
    this.#reservation?.end();
    this.#db = undefined;
    this.#giveBack?.();
  }
}
