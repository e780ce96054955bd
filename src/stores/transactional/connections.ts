import { hasCode } from '../../core/errors.js';
import { Fifo } from '../../core/fifo.js';
import type { Findings, Opening } from '../../core/store.js';
import { noAnswer, storeUnavailable } from '../../core/store-faults.js';
import type { Backend } from './backend.js';
import type { Connection, Driver } from './driver.js';
import { isChore, type Plan } from './plan.js';
import { OpenTransaction } from './transaction.js';

/** A connection goes back to its pool at least this often, so that the pool and PgBouncer can rotate and share it. */
const HOLD_MS = 100;
const CONNECT_TIMEOUT_MS = 30_000;

/**
 * Gives waiting transactions their turn on a connection. They wait here rather than in the application's pool, so
 * that its own queries never queue behind a burst of ours, and so that a commit can begin the next in line.
 */
export class Connections<Tx> {
  readonly #driver: Driver<Tx, never>;
  readonly #backend: Backend<Connection<Tx>>;
  readonly #waiting = new Fifo<Plan<Tx>>();
  /** These get every other turn: a lease must be renewed however many calls are waiting, and the reverse. */
  readonly #chores = new Fifo<Plan<Tx>>();
  #wasChore = false;
  #connecting = 0;
  #serving = 0;

  constructor(driver: Driver<Tx, never>, backend: Backend<Connection<Tx>>) {
    this.#driver = driver;
    this.#backend = backend;
  }

  enqueue(plan: Plan<Tx>, asChore: boolean): void {
    (asChore ? this.#chores : this.#waiting).push(plan);
    this.#connectAsNeeded();
  }

  #take(): Plan<Tx> | undefined {
    const chore = this.#wasChore && this.#waiting.size > 0 ? undefined : this.#chores.shift();
    this.#wasChore = chore !== undefined;
    return chore ?? this.#waiting.shift();
  }

  #connectAsNeeded(): void {
    while (
      this.#connecting < this.#waiting.size + this.#chores.size &&
      this.#connecting + this.#serving < this.#driver.capacity
    ) {
      this.#connect();
    }
  }

  #connect(): void {
    this.#connecting++;
    let isLate = false;
    const timer = setTimeout(() => {
      // While we hold other connections the store answers, and this one merely waits in a full pool.
      if (this.#serving > 0) return void timer.refresh();
      isLate = true;
      this.#refuse(noAnswer(CONNECT_TIMEOUT_MS));
    }, CONNECT_TIMEOUT_MS).unref();
    this.#driver.connect().then(
      (connection) => {
        clearTimeout(timer);
        if (isLate) connection.release(false);
        else void this.#serve(connection);
      },
      (error: unknown) => {
        clearTimeout(timer);
        if (!isLate) this.#refuse(error);
      },
    );
  }

  /** A server that is out of connections refuses new ones; those that we hold will get to everybody. */
  #refuse(error: unknown): void {
    this.#connecting--;
    if (this.#serving + this.#connecting > 0) return;
    for (let plan = this.#take(); plan; plan = this.#take())
      plan.reject(hasCode(error, 'NO_TRANSACTIONS', 'INVALID_OPTION') ? error : storeUnavailable(error));
  }

  async #serve(connection: Connection<Tx>): Promise<void> {
    this.#connecting--;
    this.#serving++;
    const holdUntil = performance.now() + HOLD_MS;
    const takeNext = (): Plan<Tx> | undefined =>
      this.#driver.isWanted || performance.now() > holdUntil ? undefined : this.#take();
    let plan = this.#take();
    let findings: Findings | undefined;
    let isBroken = false;
    while (plan && !isBroken) {
      let successor = undefined as Plan<Tx> | undefined;
      const next = (): Opening | undefined => {
        successor = takeNext();
        const start = successor?.start();
        return start && !isChore(start) && !successor?.schemaCheck() ? start : undefined;
      };
      const aftermath = await new OpenTransaction(this.#backend, connection, plan, { findings, next }).run();
      isBroken = aftermath === 'broken';
      findings = typeof aftermath === 'string' ? undefined : aftermath;
      plan = successor ?? (isBroken ? undefined : takeNext());
    }
    if (plan) this.#waiting.unshift(plan);
    connection.release(isBroken);
    this.#serving--;
    this.#connectAsNeeded();
  }
}
