import { backoffMs } from '../core/backoff.js';
import { hasCode, messageOf, OncewardError } from '../core/errors.js';
import type { Store, Transact } from '../core/store.js';
import { Attempt } from './attempt.js';
import { type Call, type DeliveryTerms, type Engine, isMoot, type Verdict } from './call.js';
import type { AtomicSpec } from './definition.js';
import type { Identified } from './identify.js';
import { Pace } from './pace.js';
import { type QueuedCall, Waitlist } from './waitlist.js';

/** `crowdMs`: how long those who contend would take one after another. Coming back sooner only wastes their tries. */
export const contentionPauseMs = (tries: number, crowdMs = 0): number => backoffMs(tries, 4, Math.max(500, crowdMs));

/** Takes an atomic operation's calls to the store as their turns come, and answers each once its transaction has ended. */
export class Scheduler implements Engine {
  readonly #spec: AtomicSpec;
  readonly #store: Store<unknown, unknown>;
  readonly #pace: Pace;
  readonly #waitlist: Waitlist;
  /** Transactions that have been asked for. Each takes its calls only when it can start. */
  #requested = 0;
  #open = 0;

  constructor(spec: AtomicSpec, store: Store<unknown, unknown>) {
    this.#spec = spec;
    this.#store = store;
    this.#pace = new Pace(spec.mode, store.capacity);
    this.#waitlist = new Waitlist(spec.waitMs, () => this.#requestTransactions());
  }

  submit(subject: Identified, delivery: DeliveryTerms | undefined, resolve: (verdict: Verdict) => void): void {
    this.#waitlist.add(subject, delivery, resolve);
    this.#requestTransactions();
  }

  /** Outside the waitlist: the caller's transaction may hold the very locks that the calls in there wait for. */
  join(...[tx, use]: Parameters<Engine['join']>): Promise<Verdict> {
    return this.#store.join(tx, (transact) => use((subject) => this.#runJoined(subject, transact)));
  }

  async #runJoined(subject: Identified, transact: Transact<unknown>): Promise<Verdict> {
    const call: Call = { subject, delivery: undefined, refusal: undefined, collision: undefined, isAnswered: false };
    while (true) {
      const attempt = new Attempt(this.#spec, [call]);
      try {
        await transact(attempt.opening(), (transaction) => attempt.work(transaction));
        return attempt.verdict(call);
      } catch (error) {
        if (!this.#store.hasSavepoints) return { status: 'failed', error, isStoreFault: attempt.neverStarted };
        const verdict = attempt.failure(error, this.#store);
        if (verdict) return verdict;
      }
    }
  }

  #requestTransactions(): void {
    while (this.#requested < this.#waitlist.readyCount && this.#pace.mayRequest(this.#requested, this.#open)) {
      this.#request();
    }
  }

  #request(): void {
    this.#requested++;
    let attempt: Attempt<QueuedCall> | undefined;
    const started = (): Attempt<QueuedCall> => {
      if (!attempt) {
        attempt = new Attempt(this.#spec, this.#waitlist.take(this.#pace.groupLimit(this.#waitlist.size)));
        this.#requested--;
        this.#open++;
        // Later, because the store is in the middle of handing out a connection.
        if (this.#requested < this.#waitlist.readyCount) queueMicrotask(() => this.#requestTransactions());
      }
      return attempt;
    };
    this.#store
      .transact(
        () => started().opening(this.#pace.patienceMs),
        (transaction) => started().work(transaction),
      )
      .then(
        () => this.#committed(started()),
        (error: unknown) => this.#failed(started(), error),
      );
  }

  #committed(attempt: Attempt<QueuedCall>): void {
    this.#pace.committed(performance.now() - attempt.startedAt);
    for (const call of attempt.calls) this.#waitlist.finish(call, attempt.verdict(call));
    this.#close(attempt);
  }

  #failed(attempt: Attempt<QueuedCall>, error: unknown): void {
    const isContention = this.#store.isContention(error);
    const isOutage = attempt.neverStarted ? !isContention && !hasCode(error, 'BUSY') : hasCode(error, 'COMMIT_UNKNOWN');
    if (isOutage) this.#pace.storeFailed();
    if (attempt.keyCount > 1 && !isOutage) this.#split(attempt);
    else if (isContention) this.#contended(attempt, error);
    else this.#blame(attempt, attempt.failure(error, this.#store));
  }

  /** Nobody is answered on the strength of a failure that others had a part in. */
  #split(attempt: Attempt<QueuedCall>): void {
    const { suspect, keyCount, calls } = attempt;
    this.#pace.failed(keyCount);
    if (suspect) suspect.groupLimit = 1;
    else for (const call of calls) call.groupLimit = Math.min(call.groupLimit, Math.ceil(keyCount / 2));
    this.#close(attempt);
  }

  #contended(attempt: Attempt<QueuedCall>, cause: unknown): void {
    let tries = 0;
    for (const call of attempt.calls) tries = Math.max(tries, ++call.contentions);
    if (tries < this.#store.mostContentions) {
      setTimeout(() => this.#close(attempt), contentionPauseMs(tries, this.#pace.serialMs(this.#open)));
      return;
    }
    const error = new OncewardError(
      'CONTENTION',
      `'${this.#spec.name}' met a deadlock or a serialization failure ${tries} times in a row: ${messageOf(cause)}. Lock rows in one order, or use \`orderBy\`.`,
      cause,
    );
    this.#blame(attempt, { status: 'failed', error, isStoreFault: false });
  }

  /** Copies of a failed call go back, and the next of them does the work. */
  #blame(attempt: Attempt<QueuedCall>, verdict: Verdict | undefined): void {
    const { suspect, keyCount, calls } = attempt;
    if (verdict) {
      for (const call of suspect && keyCount === 1 ? [suspect] : calls) {
        this.#waitlist.finish(call, isMoot(call) ? { status: 'skipped' } : verdict);
      }
    }
    this.#close(attempt);
  }

  #close(attempt: Attempt<QueuedCall>): void {
    this.#open--;
    this.#waitlist.putBack(attempt.calls);
    this.#requestTransactions();
  }
}
