/** Loses the replies to work that has gone through. */
export class ReplyLoss {
  #left = 0;
  #onLast: (() => void) | undefined;

  /** Resolves once so many have been lost, so that a fault is never counted which has not hit. */
  lose(count: number): Promise<void> {
    this.#left = count;
    return new Promise((resolve) => {
      this.#onLast = resolve;
    });
  }

  /** Whether the reply that is about to leave is lost. */
  takesNext(): boolean {
    if (this.#left === 0) return false;
    if (--this.#left === 0) this.#onLast?.();
    return true;
  }
}
