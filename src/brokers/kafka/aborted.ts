export interface AbortedTransaction {
  readonly producerId: bigint | string;
  readonly firstOffset: bigint | string;
}

/** A marker's key is a version and a type, and the type 0 means abort. */
export const isAbortKey = (key: Buffer | null | undefined): boolean =>
  !!key && key.length >= 4 && key.readInt16BE(2) === 0;

/**
 * A broker sends aborted records too, with a list of their transactions. Both clients let some through: kafkajs when
 * transactions end in another order than they began, and @platformatic/kafka when a producer has aborted twice or
 * its marker is in a later fetch.
 */
export class AbortedFilter {
  /** Latest first. */
  readonly #ahead: { producer: string; from: bigint }[];
  readonly #open = new Set<string>();

  constructor(transactions: readonly AbortedTransaction[] | null) {
    this.#ahead = (transactions ?? [])
      .map(({ producerId, firstOffset }) => ({ producer: String(producerId), from: BigInt(firstOffset) }))
      .sort((a, b) => Number(b.from - a.from));
  }

  /** Call it for each transactional record or batch of one partition's fetch, in order, markers included. */
  isAborted(offset: bigint, producerId: bigint | string, isAbortMarker: boolean): boolean {
    for (let next = this.#ahead.at(-1); next && next.from <= offset; next = this.#ahead.at(-1)) {
      this.#open.add(next.producer);
      this.#ahead.pop();
    }
    if (isAbortMarker) this.#open.delete(String(producerId));
    return this.#open.has(String(producerId));
  }
}
