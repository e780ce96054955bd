import { digest } from '../core/digest.js';

/** The same seed gives the same choices. */
export class Random {
  readonly #seed: number | string;
  #draws = 0;

  constructor(seed: number | string) {
    this.#seed = seed;
  }

  /** From 0 to `count - 1`. */
  below(count: number): number {
    return Number.parseInt(digest(`${this.#seed} ${this.#draws++}`).slice(0, 12), 16) % count;
  }

  oneIn(count: number): boolean {
    return this.below(count) === 0;
  }

  pick<T>(items: readonly T[]): T {
    return items[this.below(items.length)] as T;
  }

  shuffled<T>(items: readonly T[]): T[] {
    const left = [...items];
    return items.flatMap(() => left.splice(this.below(left.length), 1));
  }
}
