import { setTimeout } from 'node:timers/promises';
import { backoffMs } from '../../core/backoff.js';
import { hasCode } from '../../core/errors.js';
import { NO_CLOSING, type Opening, type Transact, type Work } from '../../core/store.js';
import { storeUnavailable } from '../../core/store-faults.js';
import { ALWAYS_FITS_BYTES, requireWithin, STRING_LIMIT } from '../size-limit.js';
import { type Backend, type Chore, MOST_CONTENTIONS } from './backend.js';
import { Connections } from './connections.js';
import type { Connection, Driver } from './driver.js';
import { requireHandle, transactionEnded } from './faults.js';
import { Loan } from './loan.js';
import type { Plan } from './plan.js';
import { requireCurrentSchema } from './schema.js';
import type { Tables } from './tables.js';
import { OpenTransaction } from './transaction.js';

const CHORE_TIMEOUT_MS = 30_000;

/** The calls that share each `tx`, whichever store they come through. */
const joins = new WeakMap<object, { connection: Connection<unknown>; last: Promise<unknown> }>();

type ChoreTerms = Omit<Chore, 'timeoutMs'> & Partial<Chore>;

/** What housekeeping needs of the database. */
export interface Chores {
  /** `work` may run again, after contention. */
  chore<T>(chore: ChoreTerms, work: (tables: Tables) => Promise<T>): Promise<T>;
  /** Rejects with `LIMIT_EXCEEDED` unless one row can hold `bytes`. */
  requireRoom(what: string, bytes: number): Promise<void>;
}

/** The three ways into a transaction: our own, the caller's, and a chore. */
export class Database<Tx, Joinable> implements Chores {
  readonly backend: Backend<Connection<Tx>>;
  readonly emitListeners = new Set<(isCommitted: boolean) => void>();
  readonly #driver: Driver<Tx, Joinable>;
  readonly #connections: Connections<Tx>;
  #isSchemaChecked = false;

  constructor(driver: Driver<Tx, Joinable>, backend: Backend<Connection<Tx>>) {
    this.backend = backend;
    this.#driver = driver;
    this.#connections = new Connections(driver, backend);
  }

  transact(open: () => Opening, work: Work<Tx>): Promise<void> {
    return new Promise((resolve, reject) => this.#connections.enqueue(this.#plan(open, work, resolve, reject), false));
  }

  /** Savepoints nest but cannot overlap, so calls that share a `tx` take turns. */
  async join<T>(tx: Joinable, call: (transact: Transact<Tx>) => Promise<T>): Promise<T> {
    requireHandle(tx);
    const parent = Loan.of<Tx>(tx);
    const { connection, last } = joins.get(tx) ?? {
      connection: parent?.connection ?? this.#driver.adopt(tx),
      last: Promise.resolve(),
    };
    const transact: Transact<Tx> = (opening, work) =>
      new Promise((resolve, reject) => {
        if (parent && !parent.isOpen) throw transactionEnded();
        const plan = this.#plan(() => opening, work, resolve, reject, true);
        void new OpenTransaction(this.backend, connection as Connection<Tx>, plan, { joined: { parent } }).run();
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

  async chore<T>(chore: ChoreTerms, work: (tables: Tables) => Promise<T>): Promise<T> {
    for (let tries = 1; ; tries++) {
      try {
        return await this.onConnection(chore, (connection) => work(this.backend.tables(connection)));
      } catch (error) {
        if (this.backend.faultOf(error) !== 'contention') throw error;
        if (tries === MOST_CONTENTIONS) throw storeUnavailable(error);
        await setTimeout(backoffMs(tries, 4, 500));
      }
    }
  }

  async requireRoom(what: string, bytes: number): Promise<void> {
    if (bytes <= ALWAYS_FITS_BYTES) return;
    const { sizeLimit } = this.backend;
    // Asked each time, since an operator may have raised it.
    if (sizeLimit) requireWithin(await this.onConnection({ access: 'read' }, sizeLimit), what, bytes);
    requireWithin(STRING_LIMIT, what, bytes);
  }

  onConnection<T>(chore: ChoreTerms, work: (connection: Connection<Tx>) => Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      let result: T;
      const plan = this.#plan(
        () => ({ timeoutMs: CHORE_TIMEOUT_MS, ...chore }),
        async (_, connection) => {
          result = await work(connection);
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
    return async (connection) => {
      await requireCurrentSchema(connection, this.backend);
      this.#isSchemaChecked = true;
    };
  };
}
