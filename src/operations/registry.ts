import { setMaxListeners } from 'node:events';
import { OncewardError } from '../core/errors.js';
import { invalidOption } from '../core/options.js';
import type { Outcome } from '../core/outcome.js';
import type { Reporter } from '../core/reporter.js';
import { type LeaseStore, requireTransactions } from '../core/store.js';
import { Tally } from '../core/tally.js';
import type { Engine } from './call.js';
import { type Application, type AtomicSpec, type Spec, toAtomicSpec } from './definition.js';
import { type CallOptions, Dispatcher, type Observers, type Operation } from './dispatcher.js';
import { valueOrThrow } from './outcomes.js';
import { RunEngine } from './runs/engine.js';
import type { Plan } from './runs/plan.js';
import { Scheduler } from './scheduler.js';

type Untyped = Operation<unknown, unknown, unknown>;

export const BLUEPRINT: unique symbol = Symbol.for('onceward.blueprint');

/** What a crash test needs in order to run an operation in processes of its own. */
export interface Blueprint extends Pick<Observers, 'watchers'> {
  readonly spec: Spec;
  /** Missing for an atomic operation. */
  readonly plan: Plan | undefined;
  readonly store: LeaseStore;
}

export const closedError = (): OncewardError =>
  new OncewardError('CLOSED', 'once.close() has been called. Create a new one.');

/** An application's operations, and its calls in progress. */
export class Registry {
  readonly inProgress = new Tally();
  readonly #store: LeaseStore;
  readonly #reporter: Reporter;
  readonly #observers: Observers;
  readonly #dispatchers = new WeakMap<object, Dispatcher>();
  readonly #background = new Tally();
  readonly #stopper = new AbortController();
  #isClosed = false;

  constructor(store: LeaseStore, reporter: Reporter, count: Observers['count']) {
    this.#observers = { count, watchers: new Set() };
    this.#store = store;
    this.#reporter = reporter;
    setMaxListeners(0, this.#stopper.signal);
  }

  readonly run = <T>(work: () => Promise<T>): Promise<T> =>
    this.#isClosed ? Promise.reject(closedError()) : this.inProgress.during(work);

  atomic(application: Application, name: string, definition: object): Untyped {
    const store = requireTransactions(this.#store, 'atomic()');
    const spec = toAtomicSpec(application, name, definition as AtomicSpec['definition']);
    return this.#define(spec, new Scheduler(spec, store));
  }

  planned(plan: Plan): Untyped {
    const host = { store: this.#store, reporter: this.#reporter, background: this.#background };
    return this.#define(plan.spec, new RunEngine(plan, { ...host, stopping: this.#stopper.signal }), plan);
  }

  dispatcherOf(operation: object): Dispatcher {
    const dispatcher = this.#dispatchers.get(operation);
    if (dispatcher) return dispatcher;
    throw invalidOption("A consumer's operation", 'defined on the same createOnce', operation);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.inProgress.atMost(0);
    this.#stopper.abort();
    await this.#background.atMost(0);
  }

  #define(spec: Spec, engine: Engine, plan?: Plan): Untyped {
    const dispatcher = new Dispatcher(spec, engine, this.#observers);
    const caller =
      <T>(present: (outcome: Outcome<unknown>) => T) =>
      (input: unknown, options?: CallOptions<unknown>): Promise<T> => {
        const call = (): Promise<T> => dispatcher.call(input, options, present);
        // A transaction that is still open when we close may finish what it began.
        return options?.tx === undefined ? this.run(call) : this.inProgress.during(call);
      };
    const operation = Object.assign(
      caller((outcome) => valueOrThrow(spec, outcome)),
      { attempt: caller((outcome) => outcome) },
    );
    this.#dispatchers.set(operation, dispatcher);
    const blueprint: Blueprint = { spec, plan, store: this.#store, watchers: this.#observers.watchers };
    return Object.defineProperties(operation, { name: { value: spec.name }, [BLUEPRINT]: { value: blueprint } });
  }
}
