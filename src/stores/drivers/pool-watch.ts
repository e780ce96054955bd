import { OncewardError } from '../../core/errors.js';
import type { Witness } from '../transactional/driver.js';

export interface Watched {
  readonly witness: Witness | undefined;
  /** When the server last finished answering. */
  readonly lastHeardAt: number;
  readonly isIdle: boolean;
}

interface Pool {
  readonly identity: object;
  readonly capacity: number;
  readonly waiting: number;
}

const STALL_MS = 2000;
const CHECK_EVERY_MS = 250;

const watches = new WeakMap<object, PoolWatch>();

/** Notices handlers that hold every connection of a pool and wait for another. One serves all stores on a pool. */
export class PoolWatch {
  /** Our own requests for a connection. */
  connecting = 0;
  readonly #pool: Pool;
  readonly #held = new Set<Watched>();
  #timer: NodeJS.Timeout | undefined;
  #wantedSince = Infinity;

  static of(pool: Pool): PoolWatch {
    const watch = watches.get(pool.identity) ?? new PoolWatch(pool);
    watches.set(pool.identity, watch);
    return watch;
  }

  private constructor(pool: Pool) {
    this.#pool = pool;
  }

  hold(connection: Watched): void {
    this.#held.add(connection);
    if (this.#isExhausted) this.#timer ??= setInterval(() => this.#check(), CHECK_EVERY_MS).unref();
  }

  release(connection: Watched): void {
    this.#held.delete(connection);
    this.#wantedSince = Infinity;
  }

  get #isExhausted(): boolean {
    return this.#held.size >= this.#pool.capacity;
  }

  #check(): void {
    if (!this.#isExhausted) {
      clearInterval(this.#timer);
      this.#timer = undefined;
      return;
    }
    const now = performance.now();
    this.#wantedSince = this.#pool.waiting > this.connecting ? Math.min(this.#wantedSince, now) : Infinity;
    const held = [...this.#held];
    if (now - Math.max(this.#wantedSince, ...held.map(({ lastHeardAt }) => lastHeardAt)) < STALL_MS) return;
    // One connection is enough to get the rest moving. Who is waiting cannot be known, so no more are given up.
    held
      .findLast(({ isIdle }) => isIdle)
      ?.witness?.abort(
        new OncewardError(
          'POOL_STARVED',
          `All ${held.length} connections of the pool are held by handlers that have stalled, and more queries wait for one. Inside a handler, query through \`tx\`, not the pool: the pool's queries are outside the transaction. If the handlers wait for something else, use a larger pool.`,
        ),
      );
  }
}
