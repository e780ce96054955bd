import type { Db } from 'mongodb';
import { OncewardError } from '../../core/errors.js';

const FRESH_MS = 1000;

/** The primary's clock. A transaction cannot ask for it, so it is read beside them, and carried on for a second. */
export class Clock {
  readonly #db: Db;
  #reading: { serverMs: number; at: number; wallMs: number } | undefined;
  #asking: Promise<void> | undefined;

  constructor(db: Db) {
    this.#db = db;
  }

  /** Also rejects if the server has no transactions. */
  async now(): Promise<number> {
    const known = this.#reading;
    // The monotonic clock stands still while a machine is suspended.
    if (known && performance.now() - known.at < FRESH_MS && Math.abs(Date.now() - known.wallMs) < FRESH_MS) {
      return Math.round(known.serverMs + performance.now() - known.at);
    }
    this.#asking ??= this.#ask().finally(() => {
      this.#asking = undefined;
    });
    await this.#asking;
    return this.now();
  }

  async #ask(): Promise<void> {
    const { localTime, setName, msg } = await this.#db.command({ hello: 1 });
    if (!setName && msg !== 'isdbgrid') {
      const advice = 'Start it with --replSet and run rs.initiate(); one node is enough.';
      throw new OncewardError(
        'NO_TRANSACTIONS',
        `This MongoDB server is standalone, and has no transactions. ${advice}`,
      );
    }
    this.#reading = { serverMs: Number(localTime), at: performance.now(), wallMs: Date.now() };
  }
}
