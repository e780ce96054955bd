import { backoffMs, pause } from '../core/backoff.js';
import type { Reporter } from '../core/reporter.js';
import type { Schema } from '../core/store.js';

const FIRST_PROBE_MS = 100;
const LONGEST_PROBE_MS = 3000;
/** An outage that follows another this soon carries on its backoff: the store may answer probes and refuse writes. */
const RELAPSE_MS = 2000;

/** Pauses a consumer while its store cannot be used. */
export class Outage {
  /** Set during an outage. Resolves when the store answers again or the consumer stops. */
  ending: Promise<void> | undefined;
  readonly #consumer: string;
  readonly #schema: Schema;
  readonly #reporter: Reporter;
  readonly #stopping: AbortSignal;
  #probes = 0;
  #endedAt = -Infinity;

  constructor(consumer: string, schema: Schema, reporter: Reporter, stopping: AbortSignal) {
    this.#consumer = consumer;
    this.#schema = schema;
    this.#reporter = reporter;
    this.#stopping = stopping;
  }

  /** Resolves with true when it is worth trying again, and with false if the consumer is stopping. */
  async sitOut(error: unknown): Promise<boolean> {
    this.ending ??= this.#probe(error).finally(() => {
      this.ending = undefined;
    });
    await this.ending;
    return !this.#stopping.aborted;
  }

  async #probe(error: unknown): Promise<void> {
    const consumer = this.#consumer;
    this.#reporter.disconnected({ from: 'store', consumer, error });
    if (performance.now() - this.#endedAt > RELAPSE_MS) this.#probes = 0;
    while (true) {
      await pause(backoffMs(++this.#probes, FIRST_PROBE_MS, LONGEST_PROBE_MS), this.#stopping);
      if (this.#stopping.aborted) return;
      try {
        await this.#schema.check();
        this.#endedAt = performance.now();
        return this.#reporter.reconnected({ to: 'store', consumer });
      } catch {
        // Still down, which has been reported.
      }
    }
  }
}
