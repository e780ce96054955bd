import { AsyncResource } from 'node:async_hooks';
import { pause } from '../core/backoff.js';
import { addCounts, type Counts, noCounts, type Oversight } from '../core/oversight.js';

/** The first write comes soon, since it is what makes the application known to the command line. */
const FIRST_WRITE_MS = 1000;
/** Counts are not worth a slow shutdown. */
const LAST_WRITE_MS = 1000;

/** Counts calls in memory, and adds them to the store now and then. An idle process writes nothing. */
export class Counter {
  readonly #write: (byOperation: Map<string, Counts>) => Promise<void>;
  readonly #everyMs: number;
  /** A write is no part of the request that happened to come first. */
  readonly #scope = new AsyncResource('onceward');
  #unwritten = new Map<string, Counts>();
  #timer: NodeJS.Timeout | undefined;
  #writing: Promise<void> | undefined;
  #isStopped = false;

  constructor(application: string, oversight: Oversight, everyMs: number) {
    this.#write = (byOperation) => oversight.count(application, byOperation);
    this.#everyMs = everyMs;
  }

  readonly count = (operation: string, name: keyof Counts): void => {
    this.#countsOf(operation)[name]++;
  };

  async stop(): Promise<void> {
    this.#isStopped = true;
    clearTimeout(this.#timer);
    const written = new AbortController();
    await Promise.race([this.#writeAll(), pause(LAST_WRITE_MS, written.signal)]);
    written.abort();
  }

  #countsOf(operation: string): Counts {
    let counts = this.#unwritten.get(operation);
    if (counts) return counts;
    counts = noCounts();
    this.#unwritten.set(operation, counts);
    if (!this.#timer) this.#schedule();
    return counts;
  }

  #schedule(): void {
    if (this.#isStopped) return;
    const write = async (): Promise<void> => {
      await this.#writeAll();
      this.#timer = undefined;
      if (this.#unwritten.size > 0) this.#schedule();
    };
    const afterMs = this.#writing ? this.#everyMs : Math.min(this.#everyMs, FIRST_WRITE_MS);
    this.#timer = this.#scope.runInAsyncScope(() => setTimeout(write, afterMs).unref());
  }

  /** What cannot be written waits for the next time. The calls themselves report an outage. */
  async #writeAll(): Promise<void> {
    await this.#writing;
    const batch = this.#unwritten;
    if (batch.size === 0) return;
    this.#unwritten = new Map();
    this.#writing = this.#write(batch).catch(() => {
      for (const [operation, counts] of batch) addCounts(this.#countsOf(operation), counts);
    });
    await this.#writing;
  }
}
