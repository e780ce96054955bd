import { backoffMs, pause } from '../core/backoff.js';
import { hasCode } from '../core/errors.js';
import type { Reporter } from '../core/reporter.js';
import type { Store } from '../core/store.js';

const BATCH = 1000;
/** In the background, clean-up rests this many times as long as each batch took, to leave live traffic its speed. */
const REST_FACTOR = 7;
/** The first run comes soon, for processes that do not live long. */
const FIRST_RUN_MS = 5000;

/** Forgets expired records: on request, and by itself. */
export class Cleanup {
  readonly #store: Pick<Store, 'prune'>;
  readonly #reporter: Reporter;
  readonly #stopping = new AbortController();
  #timer: NodeJS.Timeout | undefined;
  #running: Promise<void> | undefined;

  constructor(store: Pick<Store, 'prune'>, reporter: Reporter) {
    this.#store = store;
    this.#reporter = reporter;
  }

  async prune(restFactor = 0): Promise<number> {
    const { signal } = this.#stopping;
    let total = 0;
    while (!signal.aborted) {
      const startedAt = performance.now();
      const forgotten = await this.#store.prune(BATCH);
      total += forgotten;
      if (forgotten > 0) this.#reporter.pruned(forgotten);
      if (forgotten < BATCH) break;
      if (restFactor > 0) await pause((performance.now() - startedAt) * restFactor, signal, { ref: false });
    }
    return total;
  }

  /** The timer does not keep the process alive. */
  schedule(everyMs: number, afterMs = Math.min(everyMs, FIRST_RUN_MS)): void {
    if (this.#stopping.signal.aborted) return;
    const run = async (): Promise<void> => {
      try {
        await this.prune(REST_FACTOR);
      } catch (error) {
        if (!hasCode(error, 'SCHEMA_MISSING')) this.#reporter.cleanupFailed(error);
      }
      this.schedule(everyMs, everyMs);
    };
    this.#timer = setTimeout(
      () => {
        this.#running = run();
      },
      backoffMs(1, afterMs, afterMs),
    ).unref();
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    clearTimeout(this.#timer);
    await this.#running;
  }
}
