/** A queue whose `shift` stays cheap at any length, which an array's does not. */
export class Fifo<T> {
  #incoming: T[] = [];
  /** Reversed: the next item is last. */
  #outgoing: T[] = [];

  get size(): number {
    return this.#incoming.length + this.#outgoing.length;
  }

  push(item: T): void {
    this.#incoming.push(item);
  }

  unshift(item: T): void {
    this.#outgoing.push(item);
  }

  peek(): T | undefined {
    return this.#outgoing.length > 0 ? this.#outgoing.at(-1) : this.#incoming[0];
  }

  shift(): T | undefined {
    if (this.#outgoing.length === 0) [this.#outgoing, this.#incoming] = [this.#incoming.reverse(), this.#outgoing];
    return this.#outgoing.pop();
  }
}
