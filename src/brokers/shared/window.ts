import { Tally } from '../../core/tally.js';

/** A subscription's unacknowledged messages, for brokers that leave `prefetch` to the client. */
export class Window<Held> {
  readonly held = new Set<Held>();
  readonly #size: number;
  readonly #taken = new Tally();
  #isShut = false;
  readonly #sleepers = new Set<() => void>();

  constructor(size: number) {
    this.#size = size;
  }

  get isShut(): boolean {
    return this.#isShut;
  }

  /** Waits for room for `least`, and reserves up to `most`. Resolves with 0 once it is shut. */
  async reserve(least: number, most: number): Promise<number> {
    const limit = this.#size - Math.min(least, this.#size);
    while (!this.#isShut && this.#taken.count > limit) {
      await new Promise<void>((resolve) => {
        this.#sleepers.add(resolve);
        void this.#taken.atMost(limit).then(() => this.#sleepers.delete(resolve) && resolve());
      });
    }
    const count = this.#isShut ? 0 : Math.min(most, this.#size - this.#taken.count);
    this.#taken.add(count);
    return count;
  }

  /** Gives back places that were reserved and not filled. */
  unreserve(count: number): void {
    for (let left = count; left > 0; left--) this.#taken.done();
  }

  /** Frees the place of a message in `held`. */
  release(message: Held): void {
    if (this.held.delete(message)) this.#taken.done();
  }

  shut(): void {
    this.#isShut = true;
    for (const wake of this.#sleepers) wake();
  }
}
