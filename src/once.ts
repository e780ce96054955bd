import { setMaxListeners } from 'node:events';
import { createAdmin } from './admin/admin.js';
import { Cleanup } from './admin/cleanup.js';
import type { AnyOperation, Consumable, ExternalOnce, Once, OnceOptions, Router } from './api.js';
import { iterableSource } from './brokers/iterable.js';
import { type Consumer, startConsumer } from './consumer/consumer.js';
import type { ConsumeOptions } from './consumer/options.js';
import type { Target } from './consumer/reader.js';
import { Solitude } from './consumer/solitude.js';
import { checkedTopic } from './core/emit.js';
import { OncewardError } from './core/errors.js';
import { resolveLimits } from './core/limits.js';
import { checkedName, durationMs, invalidOption } from './core/options.js';
import type { Outcome } from './core/outcome.js';
import { Reporter } from './core/reporter.js';
import type { Source } from './core/source.js';
import { type LeaseStore, requireTransactions, type Store } from './core/store.js';
import { noTransactions } from './core/store-faults.js';
import { Tally } from './core/tally.js';
import type { Engine } from './operations/call.js';
import { type AtomicSpec, resolveTiming, type Spec, toAtomicSpec } from './operations/definition.js';
import { type CallOptions, Dispatcher, type Operation, valueOrThrow } from './operations/dispatcher.js';
import { RunEngine } from './operations/runs/engine.js';
import { externalPlan } from './operations/runs/external.js';
import type { Plan } from './operations/runs/plan.js';
import { sagaPlan } from './operations/runs/saga.js';
import { Scheduler } from './operations/scheduler.js';
import { plainTransaction } from './operations/transaction.js';
import { emitInto, PUBLISH_OPERATION, publishDefinition, toPublication } from './outbox/publish.js';
import { startRelay } from './outbox/relay.js';

/** A consumer or a relay. */
interface Service {
  readonly done: Promise<void>;
  stop(): Promise<void>;
}

/** One for the process, since that is what a poisonous message kills. */
const solitude = new Solitude();

export function createOnce<Tx, Joinable = Tx>(options: OnceOptions<Store<Tx, Joinable>>): Once<Tx, Joinable>;
export function createOnce(options: OnceOptions<LeaseStore>): ExternalOnce;
export function createOnce(options: OnceOptions<LeaseStore>): Once<unknown> | ExternalOnce {
  const { store, cleanup: cleanupEvery = '1m' } = options;
  const application = checkedName('name', options.name);
  if (typeof store?.runs?.request !== 'function') {
    throw new OncewardError('INVALID_OPTION', 'store must be one of ours, such as pgStore(pool) or sqliteStore(path).');
  }
  const limits = resolveLimits(options.limits);
  resolveTiming(options);
  const reporter = new Reporter(application, options.logger);
  const cleanup = new Cleanup(store, reporter);
  if (cleanupEvery !== false) cleanup.schedule(durationMs('cleanup', cleanupEvery));
  const detach = store.attach((error) => reporter.disconnected({ from: 'store', error }));

  const names = new Set<string>();
  const dispatchers = new WeakMap<object, Dispatcher>();
  const host = { application, store, limits, reporter, solitude };
  const services = new Set<Promise<Service>>();
  const defaults = { name: application, limits, timing: options };
  const inProgress = new Tally();
  const background = new Tally();
  const stopper = new AbortController();
  setMaxListeners(0, stopper.signal);
  let closing: Promise<void> | undefined;
  let isClosed = false;

  const closedError = (): OncewardError =>
    new OncewardError('CLOSED', 'once.close() has been called. Create a new one.');

  function run<T>(work: () => Promise<T>): Promise<T> {
    return isClosed ? Promise.reject(closedError()) : inProgress.during(work);
  }

  function define(spec: Spec, startEngine: () => Engine): Operation<unknown, unknown, unknown> {
    if (names.has(spec.name)) {
      throw new OncewardError(
        'DUPLICATE_OPERATION',
        `'${spec.name}' is defined twice. The two would share their keys.`,
      );
    }
    const dispatcher = new Dispatcher(spec, startEngine());
    names.add(spec.name);
    const caller =
      <T>(present: (outcome: Outcome<unknown>) => T) =>
      (input: unknown, callOptions?: CallOptions<unknown>): Promise<T> => {
        const call = (): Promise<T> => dispatcher.call(input, callOptions, present);
        // A transaction that is still open when we close may finish what it began.
        return callOptions?.tx === undefined ? run(call) : inProgress.during(call);
      };
    const operation = Object.assign(
      caller((outcome) => valueOrThrow(spec, outcome)),
      { attempt: caller((outcome) => outcome) },
    );
    dispatchers.set(operation, dispatcher);
    return Object.defineProperty(operation, 'name', { value: spec.name });
  }

  function defineAtomic(name: string, definition: object): Operation<unknown, unknown, unknown> {
    const transactional = requireTransactions(store, 'atomic()');
    const spec = toAtomicSpec(defaults, name, definition as AtomicSpec['definition']);
    return define(spec, () => new Scheduler(spec, transactional));
  }

  const defineRun = (plan: Plan): Operation<unknown, unknown, unknown> =>
    define(plan.spec, () => new RunEngine(plan, { store, reporter, stopping: stopper.signal, background }));

  function dispatcherOf(operation: AnyOperation): Dispatcher {
    const dispatcher = dispatchers.get(operation);
    if (dispatcher) return dispatcher;
    throw invalidOption("A consumer's operation", 'defined on the same createOnce', operation);
  }

  function toTarget(target: AnyOperation | Router<never>): Target {
    if (typeof target !== 'function' || 'attempt' in target) return dispatcherOf(target as AnyOperation);
    return (message, delivery) => {
      const picked = target(message as never, delivery);
      return picked ? dispatcherOf(picked) : undefined;
    };
  }

  function serve<S extends Service>(start: () => Promise<S>): Promise<S> {
    if (closing) return Promise.reject(closedError());
    const starting = start();
    const forget = (): boolean => services.delete(starting);
    services.add(starting);
    starting.then(({ done }) => done).then(forget, forget);
    return starting;
  }

  const consume = (
    from: Consumable,
    given: AnyOperation | Router<never>,
    consumeOptions: ConsumeOptions = {},
  ): Promise<Consumer> =>
    serve(async () => {
      const target = toTarget(given);
      return startConsumer(host, toSource(from, target, consumeOptions), target, consumeOptions);
    });

  const publish = 'transact' in store ? defineAtomic(PUBLISH_OPERATION, publishDefinition) : undefined;

  async function close(): Promise<void> {
    await Promise.allSettled([...services].map(async (starting) => (await starting).stop()));
    isClosed = true;
    await Promise.all([cleanup.stop(), inProgress.atMost(0)]);
    stopper.abort();
    await background.atMost(0);
    await detach();
  }

  const once: Once<unknown> = {
    name: application,
    admin: createAdmin(host, cleanup, run),
    migrate: () => run(() => store.schema.migrate()),
    migrationSql: ({ from = 0 } = {}) => store.schema.sql(from),
    atomic: (name: string, definition: object) => defineAtomic(name, definition) as never,
    external: (name, definition) => defineRun(externalPlan(defaults, name, definition as never)) as never,
    saga: (name, definition) => defineRun(sagaPlan(defaults, name, definition as never)) as never,
    transaction: (work, timing = {}) =>
      run(() =>
        plainTransaction(requireTransactions(store, 'transaction()'), resolveTiming(timing, options).timeoutMs, work),
      ),
    consume,
    emit: (tx, ...message) =>
      inProgress.during(() => emitInto(requireTransactions(store, 'emit()'), host, tx, ...message)),
    async publish(topic, payload, publishOptions) {
      if (!publish) throw noTransactions('publish()');
      return (await publish(toPublication(host, checkedTopic(topic), payload, publishOptions))) as string;
    },
    relay: (sink, relayOptions = {}) =>
      serve(async () => startRelay({ ...host, store: requireTransactions(store, 'relay()') }, sink, relayOptions)),
    close: () => {
      closing ??= close();
      return closing;
    },
  };
  return once;
}

function toSource(from: Consumable, target: Target, { name }: ConsumeOptions): Source {
  if (typeof from === 'object' && from !== null) {
    // A string is iterable too, and so is left out here.
    if (Symbol.asyncIterator in from || Symbol.iterator in from) {
      if (name !== undefined || typeof target !== 'function') {
        return iterableSource(name ?? `iterable:${(target as Dispatcher).spec.name}`, from);
      }
      throw invalidOption('With an iterable and a routing function, name', 'set, for parked messages to go by', name);
    }
    if (typeof from.subscribe === 'function') return from;
  }
  throw new OncewardError(
    'INVALID_OPTION',
    'consume() needs a source, such as rabbitSource(...), or an async iterable.',
  );
}
