import { Fifo } from './fifo.js';

export interface BatcherOptions<Item, Reply> {
  /** Returns a reply for each item, in their order. */
  send(items: Item[]): Promise<Reply[]>;
  /** How many batches may be on their way at once. */
  readonly lanes: number;
  readonly mostItems: number;
  /** Items with one id never share a batch. */
  idOf?(item: Item): string;
  bytesOf?(item: Item): number;
  /** An item that is larger than this goes by itself. Default: 4 MiB. */
  readonly mostBytes?: number;
  /** How long a batch that is not full waits for company. Default: not at all. */
  readonly lingerMs?: number;
  /** These go ahead of the rest. */
  isUrgent?(item: Item): boolean;
  /** What the items that were still waiting are told when a batch fails. They were never sent. */
  unsent(error: unknown): unknown;
}

/** Not a literal: after a first burst V8 would make those in its old space, where each keeps its whole call alive. */
class Entry<Item, Reply> {
  readonly item: Item;
  readonly resolve: (reply: Reply) => void;
  readonly reject: (error: unknown) => void;

  constructor(item: Item, resolve: (reply: Reply) => void, reject: (error: unknown) => void) {
    this.item = item;
    this.resolve = resolve;
    this.reject = reject;
  }
}

const MOST_BYTES = 4 * 1024 * 1024;

/** Lets requests that are waiting share a round trip. */
export class Batcher<Item, Reply> {
  readonly #options: BatcherOptions<Item, Reply>;
  readonly #urgent = new Fifo<Entry<Item, Reply>>();
  readonly #others = new Fifo<Entry<Item, Reply>>();
  #onTheirWay = 0;
  #isScheduled = false;
  #lingering: NodeJS.Timeout | undefined;

  constructor(options: BatcherOptions<Item, Reply>) {
    this.#options = options;
  }

  add(item: Item): Promise<Reply> {
    return new Promise((resolve, reject) => {
      (this.#options.isUrgent?.(item) ? this.#urgent : this.#others).push(new Entry(item, resolve, reject));
      this.#schedule();
    });
  }

  /** The queue whose turn it is. */
  get #waiting(): Fifo<Entry<Item, Reply>> {
    return this.#urgent.size > 0 ? this.#urgent : this.#others;
  }

  /** The next tick comes when every promise that is ready has run, and has added what it had to add. */
  #schedule(): void {
    if (this.#isScheduled || this.#onTheirWay >= this.#options.lanes) return;
    this.#isScheduled = true;
    process.nextTick(this.#flush);
  }

  readonly #flush = (): void => {
    this.#isScheduled = false;
    const { lingerMs, mostItems } = this.#options;
    this.#sendWhile(lingerMs ? mostItems : 1);
    if (!lingerMs || this.#waiting.size === 0) return;
    this.#lingering ??= setTimeout(() => this.#sendWhile(1), lingerMs);
  };

  #sendWhile(least: number): void {
    if (this.#waiting.size < least && least > 1) return;
    clearTimeout(this.#lingering);
    this.#lingering = undefined;
    while (this.#waiting.size >= least && this.#onTheirWay < this.#options.lanes) void this.#send(this.#take());
  }

  #take(): Entry<Item, Reply>[] {
    const { mostItems, mostBytes = MOST_BYTES, idOf, bytesOf } = this.#options;
    const batch: Entry<Item, Reply>[] = [];
    const ids = new Set<string>();
    let bytes = 0;
    for (let next = this.#waiting.peek(); next && batch.length < mostItems; next = this.#waiting.peek()) {
      bytes += bytesOf?.(next.item) ?? 0;
      if (bytes > mostBytes && batch.length > 0) break;
      if (idOf && ids.add(idOf(next.item)).size === batch.length) break;
      batch.push(next);
      this.#waiting.shift();
    }
    return batch;
  }

  async #send(batch: Entry<Item, Reply>[]): Promise<void> {
    this.#onTheirWay++;
    try {
      const replies = await this.#options.send(batch.map(({ item }) => item));
      for (let index = 0; index < batch.length; index++) batch[index]?.resolve(replies[index] as Reply);
    } catch (error) {
      for (const { reject } of batch) reject(error);
      // Or each batch in turn would sit out the same time-out.
      const refusal = this.#options.unsent(error);
      for (let entry = this.#waiting.shift(); entry; entry = this.#waiting.shift()) entry.reject(refusal);
    }
    this.#onTheirWay--;
    if (this.#waiting.size > 0) this.#schedule();
  }
}
