import { backoffMs, pause } from './backoff.js';
import type { Party } from './events.js';
import type { Reporter } from './reporter.js';
import type { Schema } from './store.js';

const FIRST_PROBE_MS = 100;
const LONGEST_PROBE_MS = 3000;
/** An outage that follows another this soon carries on its backoff: the store may answer probes and refuse writes. */
const RELAPSE_MS = 2000;

/** Pauses a consumer or a relay while its store cannot be used. */
export class Outage {
  /** Set during an outage. Resolves when the store answers again, or on stopping. */
  ending: Promise<void> | undefined;
  /** The store has not answered a probe either, so it was more than one broken connection. */
  onConfirmed: () => void = () => {};
  readonly #who: Party;
  readonly #schema: Schema;
  readonly #reporter: Reporter;
  readonly #stopping: AbortSignal;
  #probes = 0;
  #endedAt = -Infinity;

  constructor(who: Party, schema: Schema, reporter: Reporter, stopping: AbortSignal) {
    this.#who = who;
    this.#schema = schema;
    this.#reporter = reporter;
    this.#stopping = stopping;
  }

  /** Resolves with true when it is worth trying again, and with false on stopping. */
  async sitOut(error: unknown): Promise<boolean> {
    this.ending ??= this.#probe(error).finally(() => {
      this.ending = undefined;
    });
    await this.ending;
    return !this.#stopping.aborted;
  }

  async #probe(error: unknown): Promise<void> {
    this.#reporter.disconnected({ from: 'store', ...this.#who, error });
    if (performance.now() - this.#endedAt > RELAPSE_MS) this.#probes = 0;
    while (true) {
      await pause(backoffMs(++this.#probes, FIRST_PROBE_MS, LONGEST_PROBE_MS), this.#stopping);
      if (this.#stopping.aborted) return;
      try {
        await this.#schema.check();
        this.#endedAt = performance.now();
        return this.#reporter.reconnected({ to: 'store', ...this.#who });
      } catch {
        this.onConfirmed();
      }
    }
  }
}
