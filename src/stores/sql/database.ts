import { hasCode } from '../../core/errors.js';
import { NO_CLOSING, type Opening, type Transact, type Work } from '../../core/store.js';
import { Connections } from './connections.js';
import type { Chore, Dialect } from './dialect.js';
import type { Connection, Driver, Queryable } from './driver.js';
import { notInTransaction, transactionEnded } from './faults.js';
import { Loan } from './loan.js';
import { requireCurrentSchema } from './migrations.js';
import { type Plan, SqlTransaction } from './transaction.js';

const CHORE_TIMEOUT_MS = 30_000;

/** The calls that share each `tx`, whichever store they come through. */
const joins = new WeakMap<object, { connection: Connection<unknown>; last: Promise<unknown> }>();

/** What housekeeping needs of the database. */
export interface Chores {
  readonly dialect: Dialect;
  chore<T>(chore: Omit<Chore, 'timeoutMs'> & Partial<Chore>, work: (db: Queryable) => Promise<T>): Promise<T>;
}

/** The three ways into a transaction: our own, the caller's, and a chore. */
export class Database<Tx, Joinable> implements Chores {
  readonly dialect: Dialect;
  readonly emitListeners = new Set<(isCommitted: boolean) => void>();
  readonly #driver: Driver<Tx, Joinable>;
  readonly #connections: Connections<Tx>;
  #isSchemaChecked = false;

  constructor(driver: Driver<Tx, Joinable>, dialect: Dialect) {
    this.dialect = dialect;
    this.#driver = driver;
    this.#connections = new Connections(driver, dialect);
  }

  transact(open: () => Opening, work: Work<Tx>): Promise<void> {
    return new Promise((resolve, reject) => this.#connections.enqueue(this.#plan(open, work, resolve, reject), false));
  }

  /** Savepoints nest but cannot overlap, so calls that share a `tx` take turns. */
  async join<T>(tx: Joinable, call: (transact: Transact<Tx>) => Promise<T>): Promise<T> {
    if (typeof tx !== 'object' || tx === null) throw notInTransaction();
    const parent = Loan.of<Tx>(tx);
    const { connection, last } = joins.get(tx) ?? {
      connection: parent?.connection ?? this.#driver.adopt(tx),
      last: Promise.resolve(),
    };
    const transact: Transact<Tx> = (opening, work) =>
      new Promise((resolve, reject) => {
        if (parent && !parent.isOpen) throw transactionEnded();
        const plan = this.#plan(() => opening, work, resolve, reject, true);
        void new SqlTransaction(this.dialect, connection as Connection<Tx>, plan, { joined: { parent } }).run();
      });
    const run = (): Promise<T> => call(transact);
    const turn = last.then(run, run);
    joins.set(tx, { connection, last: turn });
    if (parent) parent.joined++;
    try {
      return await turn;
    } finally {
      if (parent) parent.joined--;
      if (joins.get(tx)?.last === turn) {
        joins.delete(tx);
        if (!parent) connection.release(false);
      }
    }
  }

  chore<T>(chore: Omit<Chore, 'timeoutMs'> & Partial<Chore>, work: (db: Queryable) => Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      let result: T;
      const plan = this.#plan(
        () => ({ timeoutMs: CHORE_TIMEOUT_MS, ...chore }),
        async (_, db) => {
          result = await work(db);
          return NO_CLOSING;
        },
        () => resolve(result),
        reject,
      );
      this.#connections.enqueue(chore.lock === 'migrations' ? { ...plan, schemaCheck: () => undefined } : plan, true);
    });
  }

  #plan(
    open: () => Opening | Chore,
    work: Plan<Tx>['work'],
    resolve: () => void,
    reject: Plan<Tx>['reject'],
    isJoined = false,
  ): Plan<Tx> {
    let start: Opening | Chore | undefined;
    return {
      start: () => {
        start ??= open();
        return start;
      },
      schemaCheck: this.#schemaCheck,
      work,
      resolve: (hasEmitted) => {
        resolve();
        if (hasEmitted) for (const listener of this.emitListeners) listener(!isJoined);
      },
      reject: (error) => {
        // The tables may be gone, and the next caller should be told so.
        if (hasCode(error, 'STORE_UNAVAILABLE')) this.#isSchemaChecked = false;
        reject(error);
      },
    };
  }

  readonly #schemaCheck: Plan<Tx>['schemaCheck'] = () => {
    if (this.#isSchemaChecked) return undefined;
    return async (db) => {
      await requireCurrentSchema(db, this.dialect);
      this.#isSchemaChecked = true;
    };
  };
}
