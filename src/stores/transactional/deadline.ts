/** A deadline that moves often, and so keeps one timer. It is never set to less than `shortestMs` from now. */
export class Deadline {
  readonly #shortestMs: number;
  readonly #onPassed: (allowedMs: number) => void;
  #timer: NodeJS.Timeout | undefined;
  #at = 0;
  #allowedMs = 0;

  constructor(shortestMs: number, onPassed: (allowedMs: number) => void) {
    this.#shortestMs = shortestMs;
    this.#onPassed = onPassed;
  }

  set(afterMs: number): void {
    this.#allowedMs = afterMs;
    this.#at = performance.now() + afterMs;
    this.#timer ??= setTimeout(() => this.#check(), this.#shortestMs);
  }

  clear(): void {
    clearTimeout(this.#timer);
  }

  #check(): void {
    const leftMs = this.#at - performance.now();
    if (leftMs > 0) this.#timer = setTimeout(() => this.#check(), Math.min(leftMs, this.#shortestMs));
    else this.#onPassed(this.#allowedMs);
  }
}
