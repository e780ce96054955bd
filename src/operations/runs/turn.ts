import { messageOf, OncewardError } from '../../core/errors.js';
import type { Verdict } from '../call.js';
import type { Spec } from '../definition.js';
import type { QueuedCall } from '../waitlist.js';
import type { Asker } from './site.js';

/** A call whose turn has come, until it is answered. The rest of its group are its copies. */
export class Turn implements Asker {
  readonly call: QueuedCall;
  readonly group: readonly QueuedCall[];
  isAnswered = false;
  /** Set while its work goes on. */
  pursuit: Promise<Verdict> | undefined;
  readonly #spec: Spec;
  readonly #onAnswer: (turn: Turn, verdict: Verdict) => void;

  constructor(
    spec: Spec,
    call: QueuedCall,
    group: readonly QueuedCall[],
    onAnswer: (turn: Turn, verdict: Verdict) => void,
  ) {
    this.#spec = spec;
    this.call = call;
    this.group = group;
    this.#onAnswer = onAnswer;
  }

  get waitMs(): number {
    return this.#spec.waitMs;
  }

  answer(verdict: Verdict): void {
    if (this.isAnswered) return;
    this.isAnswered = true;
    this.#onAnswer(this, verdict);
  }

  storeFails(cause: unknown, forMs: number): void {
    if (forMs < this.waitMs || this.isAnswered) return;
    const error = new OncewardError(
      'COMMIT_UNKNOWN',
      `'${this.#spec.name}' may have had its effect, but the store has not confirmed it: ${messageOf((cause as Error).cause ?? cause)}. This process keeps trying to write it down. Repeat the call with the same key.`,
      cause,
    );
    this.answer({ status: 'failed', error, isStoreFault: true });
  }
}
