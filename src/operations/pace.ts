import type { Mode } from './definition.js';

/** A group's handlers run one after another while it holds their locks. A batch is a few statements at any size. */
const MOST_KEYS: Record<Mode, number> = { single: 1, group: 64, batch: 1000 };
/** With a few batches open the client and the server both have work, and more would only make each smaller. */
const BATCH_LANES = 3;
/** Fewer waiting calls than this are not spread over several transactions. */
const SMALLEST_SHARE = 8;
/** How far the limit recovers with each commit. A split costs as much as many commits gain. */
const RECOVERY = 0.1;
const LEAST_PATIENCE_MS = 10;
const MOST_PATIENCE_MS = 250;
const MOST_SERIAL_MS = 5000;

/** Decides how many keys share a transaction: enough to matter, spread over the pool, and fewer while groups fail. */
export class Pace {
  readonly #mode: Mode;
  readonly #lanes: number;
  #limit: number;
  #isOutage = false;
  #usualMs = LEAST_PATIENCE_MS;

  constructor(mode: Mode, capacity: number) {
    this.#mode = mode;
    this.#lanes = mode === 'batch' ? Math.min(capacity, BATCH_LANES) : capacity;
    this.#limit = MOST_KEYS[mode];
  }

  /**
   * Groups that touch the same rows deadlock each other, which PostgreSQL takes a second to notice. A wait that is
   * much longer than a whole transaction usually takes is treated as one.
   */
  get patienceMs(): number {
    return Math.round(Math.min(MOST_PATIENCE_MS, Math.max(LEAST_PATIENCE_MS, 2 * this.#usualMs)));
  }

  /**
   * One request at a time is enough for groups, since it takes whatever is waiting when its turn comes. Single calls
   * need one for each connection, but during an outage all ask at once, so that none waits out another's time-out.
   */
  mayRequest(requested: number, open: number): boolean {
    if (this.#mode === 'single') return requested < this.#lanes || this.#isOutage;
    return requested === 0 && (this.#mode === 'group' || open < this.#lanes || this.#limit < SMALLEST_SHARE);
  }

  /** Groups leave a share waiting, so that each commit has a next group to begin. */
  groupLimit(unanswered: number): number {
    const shares = this.#mode === 'group' && this.#lanes > 1 ? this.#lanes + 1 : this.#lanes;
    return Math.min(Math.floor(this.#limit), Math.max(SMALLEST_SHARE, Math.ceil(unanswered / shares)));
  }

  /** About how long so many transactions take one after another. */
  serialMs(transactions: number): number {
    return Math.min(MOST_SERIAL_MS, transactions * this.#usualMs);
  }

  committed(tookMs: number): void {
    this.#isOutage = false;
    this.#limit = Math.min(MOST_KEYS[this.#mode], this.#limit + RECOVERY);
    this.#usualMs += (tookMs - this.#usualMs) / 8;
  }

  storeFailed(): void {
    this.#isOutage = true;
  }

  failed(keys: number): void {
    this.#limit = Math.max(1, Math.min(this.#limit, keys / 2));
  }
}
