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

  async during<T>(work: () => Promise<T>): Promise<T> {
    this.add();
    try {
      return await work();
    } finally {
      this.done();
    }
  }

  atMost(most: number): Promise<void> {
    return this.#count <= most ? Promise.resolve() : new Promise((resolve) => this.#waiters.push({ most, resolve }));
  }
}
