import { backoffMs, pause } from '../core/backoff.js';
import { hasCode } from '../core/errors.js';
import type { Reporter } from '../core/reporter.js';
import type { LeaseStore } from '../core/store.js';

const BATCH = 1000;
const REST_FACTOR = 12;
/** The first run comes soon, for processes that do not live long. */
const FIRST_RUN_MS = 5000;

/**
 * In the background, clean-up rests far longer than each batch took, to leave live traffic its speed. But it must
 * gain on the records that go on expiring: a batch and its rest take at most half the time that the batch spanned.
 */
export function restMs(tookMs: number, spannedMs: number): number {
  return Math.max(0, Math.min(tookMs * REST_FACTOR, spannedMs / 2 - tookMs));
}

/** Forgets expired records: on request, and by itself. */
export class Cleanup {
  readonly #store: Pick<LeaseStore, 'prune'>;
  readonly #reporter: Reporter;
  readonly #stopping = new AbortController();
  #timer: NodeJS.Timeout | undefined;
  #running: Promise<void> | undefined;

  constructor(store: Pick<LeaseStore, 'prune'>, reporter: Reporter) {
    this.#store = store;
    this.#reporter = reporter;
  }

  async prune(isBackground: boolean, onProgress?: (records: number) => void): Promise<number> {
    const { signal } = this.#stopping;
    let total = 0;
    let from = 0;
    while (!signal.aborted) {
      const startedAt = performance.now();
      const { records, reached } = await this.#store.prune(BATCH, from);
      total += records;
      if (records > 0) this.#reporter.pruned(records);
      onProgress?.(total);
      if (records < BATCH) break;
      if (isBackground) await pause(restMs(performance.now() - startedAt, reached - from), signal, { ref: false });
      from = reached;
    }
    return total;
  }

  /** The timer does not keep the process alive. */
  schedule(everyMs: number, afterMs = Math.min(everyMs, FIRST_RUN_MS)): void {
    if (this.#stopping.signal.aborted) return;
    const run = async (): Promise<void> => {
      try {
        await this.prune(true);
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
