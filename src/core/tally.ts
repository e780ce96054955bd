/** Counts work in progress, and lets others wait for the count to fall. */
export class Tally {
  #count = 0;
  #waiters: { most: number; resolve: () => void }[] = [];

  get count(): number {
    return this.#count;
  }

  add(amount = 1): void {
    this.#count += amount;
  }

  done(): void {
    this.#count--;
    if (this.#waiters.length === 0) return;
    this.#waiters = this.#waiters.filter(({ most, resolve }) => {
      if (this.#count <= most) resolve();
      return this.#count > most;
    });
  }

  /** Not an async function, whose frame would be much of what each call keeps alive. */
  during<T>(work: () => Promise<T>): Promise<T> {
    this.add();
    let working: Promise<T>;
    try {
      working = work();
    } catch (error) {
      working = Promise.reject(error);
    }
    return working.then(this.#passOn, this.#throwOn) as Promise<T>;
  }

  readonly #passOn = (value: unknown): unknown => {
    this.done();
    return value;
  };

  readonly #throwOn = (error: unknown): never => {
    this.done();
    throw error;
  };

  atMost(most: number): Promise<void> {
    return this.#count <= most ? Promise.resolve() : new Promise((resolve) => this.#waiters.push({ most, resolve }));
  }
}
