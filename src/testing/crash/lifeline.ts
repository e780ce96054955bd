/** Counts the boundaries that a simulated process passes, and ends it at one of them. */
export class Lifeline {
  passed = 0;
  /** The boundary at which it died, in words. */
  death: string | undefined;
  readonly #diesAt: number | undefined;
  readonly #stopper = new AbortController();

  constructor(diesAt: number | undefined) {
    this.#diesAt = diesAt;
  }

  /** Aborts when it has died, or has been ended. */
  get over(): AbortSignal {
    return this.#stopper.signal;
  }

  /** A handler can catch what this throws, but then nothing more of it reaches the store. */
  pass(boundary: string): void {
    if (!this.death && this.passed++ === this.#diesAt) {
      this.death = boundary;
      this.end();
    }
    this.assertAlive();
  }

  assertAlive(): void {
    if (this.death) throw new Error(`crashTest has killed this process ${this.death}.`);
  }

  end(): void {
    this.#stopper.abort();
  }
}
