import { channels, publish } from '../core/events.js';
import { InOrder } from '../core/in-order.js';
import type { Key } from '../core/key.js';
import type { Outcome } from '../core/outcome.js';
import type { Counts } from '../core/oversight.js';
import type { Envelope } from '../core/source.js';
import { type Trace, tracers } from '../core/tracing.js';
import type { DeliveryTerms, Engine, Verdict } from './call.js';
import type { Spec } from './definition.js';
import { type Identified, identify } from './identify.js';
import { statusOf, toOutcome } from './outcomes.js';

export interface CallOptions<Joinable> {
  /** Runs inside this open transaction. The outcome is provisional until you commit; nothing is retried or timed out. */
  tx?: Joinable | undefined;
  /** A key that is not in the input. It replaces the operation's own. */
  key?: Key | undefined;
}

export interface Operation<Input, Value, Joinable = never, IfStale = never> {
  /** Resolves with the value, first time or replayed; if stale, with nothing. Throws any other outcome. */
  (input: Input, options?: CallOptions<Joinable>): Promise<Value | IfStale>;
  /** Resolves with the outcome as a value. Faults are still thrown. */
  attempt(input: Input, options?: CallOptions<Joinable>): Promise<Outcome<Value>>;
  readonly name: string;
}

/** Who hears of an application's calls, beside the events. */
export interface Observers {
  readonly count: ((operation: string, name: keyof Counts) => void) | undefined;
  /** Crash tests, which must learn what their handlers' own calls leave in the store. */
  readonly watchers: Set<(spec: Spec, subject: Identified) => void>;
}

const NO_ENVELOPE: Envelope = Object.freeze({ headers: Object.freeze({}) });

/** What stands behind an operation, for direct calls and for consumers. */
export class Dispatcher {
  readonly spec: Spec;
  readonly #engine: Engine;
  readonly #observers: Observers;
  /** An asynchronous schema must not let a later call overtake an earlier one. */
  readonly #arrivals = new InOrder();

  constructor(spec: Spec, engine: Engine, observers: Observers) {
    this.#observers = observers;
    this.spec = spec;
    this.#engine = engine;
  }

  deliver(subject: Identified, terms: DeliveryTerms, trace: Trace | undefined): Promise<Verdict> {
    return new Promise((resolve) => this.#engine.submit(subject, terms, this.#observed(subject, trace, resolve)));
  }

  /** Resolves with what `present` makes of the outcome. */
  call<T>(
    input: unknown,
    options: CallOptions<unknown> | undefined,
    present: (outcome: Outcome<unknown>) => T,
  ): Promise<T> {
    const trace = tracers.get(this.spec.application)?.call(this.spec.name);
    if (!trace) return this.#call(input, options, present, undefined);
    const called = trace.within(() => this.#call(input, options, present, trace));
    // A new promise, so that a rejection which the caller ignores is still reported as unhandled.
    return called.then(
      (value) => {
        trace.end();
        return value;
      },
      (error: unknown) => {
        trace.end(error);
        throw error;
      },
    );
  }

  #call<T>(
    input: unknown,
    options: CallOptions<unknown> | undefined,
    present: (outcome: Outcome<unknown>) => T,
    trace: Trace | undefined,
  ): Promise<T> {
    return new Promise((resolve, reject) => {
      const answer = (verdict: Verdict): void => {
        try {
          resolve(present(toOutcome(this.spec, verdict)));
        } catch (error) {
          reject(error);
        }
      };
      const identified = identify(this.spec, input, NO_ENVELOPE, options?.key);
      const settled = identified instanceof Promise ? identified.catch((error) => void reject(error)) : identified;
      if (options?.tx === undefined) {
        this.#arrivals.add(settled, (subject) => {
          if (subject) this.#engine.submit(subject, undefined, this.#observed(subject, trace, answer));
        });
        return;
      }
      const joined = this.#engine.join(options.tx, async (run) => {
        const subject = await identified;
        return new Promise<Verdict>((next) => run(subject).then(this.#observed(subject, trace, next)));
      });
      joined.then(answer, reject);
    });
  }

  #observed(
    subject: Identified,
    trace: Trace | undefined,
    next: (verdict: Verdict) => void,
  ): (verdict: Verdict) => void {
    const { key } = subject;
    if (this.#observers.watchers.size > 0) for (const watch of this.#observers.watchers) watch(this.spec, subject);
    const startedAt =
      channels.outcome.hasSubscribers || channels.failure.hasSubscribers ? performance.now() : undefined;
    return (verdict) => {
      const { application, name: operation } = this.spec;
      const status = statusOf(verdict);
      const error = verdict.status === 'failed' ? verdict.error : undefined;
      trace?.judged(operation, key, status, error);
      if (status || verdict.status === 'failed') {
        this.#observers.count?.(operation, countedAs(status));
        if (startedAt !== undefined) {
          const event = { application, operation, key, durationMs: performance.now() - startedAt };
          if (status) publish('outcome', { ...event, status });
          else publish('failure', { ...event, error });
        }
      }
      next(verdict);
    };
  }
}

function countedAs(status: Outcome<unknown>['status'] | undefined): keyof Counts {
  if (status === undefined) return 'failed';
  return status === 'applied' || status === 'replayed' || status === 'rejected' ? status : 'other';
}
