export type MaybePromise<T> = T | Promise<T>;

/** Continues at once where there is nothing to wait for. */
export function andThen<T, U>(value: MaybePromise<T>, next: (value: T) => MaybePromise<U>): MaybePromise<U> {
  return value instanceof Promise ? value.then(next) : next(value);
}

/** Passes values on in the order in which they were added, however long each takes to become ready. */
export class InOrder {
  #last: Promise<void> | undefined;

  /** `value` must not reject, and `next` must not throw. */
  add<T>(value: MaybePromise<T>, next: (value: T) => void): void {
    if (!this.#last && !(value instanceof Promise)) {
      next(value);
      return;
    }
    const turn: Promise<void> = Promise.all([value, this.#last]).then(([ready]) => {
      next(ready);
      if (this.#last === turn) this.#last = undefined;
    });
    this.#last = turn;
  }
}
