import { createAdmin } from './admin/admin.js';
import { Cleanup } from './admin/cleanup.js';
import { Counter } from './admin/counter.js';
import type { AnyOperation, Consumable, ExternalOnce, Once, OnceOptions, Router } from './api.js';
import { iterableSource } from './brokers/iterable.js';
import { type Consumer, startConsumer } from './consumer/consumer.js';
import type { ConsumeOptions } from './consumer/options.js';
import { Origins } from './consumer/origins.js';
import type { Target } from './consumer/reader.js';
import { Solitude } from './consumer/solitude.js';
import { checkedTopic } from './core/emit.js';
import { OncewardError } from './core/errors.js';
import { resolveLimits } from './core/limits.js';
import { checkedName, durationMs, invalidOption } from './core/options.js';
import { Reporter } from './core/reporter.js';
import type { Source } from './core/source.js';
import { hasTransactions, type LeaseStore, requireTransactions, type Store } from './core/store.js';
import { noTransactions } from './core/store-faults.js';
import { tracers } from './core/tracing.js';
import { INTERNALS, type Internals, widened } from './internals.js';
import { resolveTiming } from './operations/definition.js';
import type { Dispatcher, Operation } from './operations/dispatcher.js';
import { closedError, Registry } from './operations/registry.js';
import { externalPlan } from './operations/runs/external.js';
import { sagaPlan } from './operations/runs/saga.js';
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
  const { store, cleanup: cleanupEvery = '1m', counts: countsEvery = '10s' } = options;
  const application = checkedName('name', options.name);
  if (typeof store?.runs?.request !== 'function') {
    throw new OncewardError('INVALID_OPTION', 'store must be one of ours, such as pgStore(pool) or sqliteStore(path).');
  }
  const limits = resolveLimits(options.limits);
  resolveTiming(options);
  const reporter = new Reporter(application, options.logger);
  const counter =
    countsEvery === false ? undefined : new Counter(application, store.oversight, durationMs('counts', countsEvery));
  const cleanup = new Cleanup(store, reporter);
  if (cleanupEvery !== false) cleanup.schedule(durationMs('cleanup', cleanupEvery));
  const detach = store.attach((error) => reporter.disconnected({ from: 'store', error }));

  const registry = new Registry(store, reporter, counter?.count);
  const { run } = registry;
  const names = new Set<string>();
  const host = { application, store, limits, reporter, solitude };
  const defaults = { name: application, limits, messageLimits: limits, timing: options };
  const services = new Set<Promise<Service>>();
  const origins = new Origins();
  const closer = new AbortController();
  let closing: Promise<void> | undefined;

  function named<T>(name: string, define: () => unknown): T {
    if (names.has(name)) {
      throw new OncewardError('DUPLICATE_OPERATION', `'${name}' is defined twice. The two would share their keys.`);
    }
    const operation = define();
    names.add(name);
    return operation as T;
  }

  const atomic = <T>(name: string, definition: object): T =>
    named(name, () => registry.atomic(defaults, name, definition));

  const transaction: Internals['transaction'] = (timing, work) =>
    run(() =>
      plainTransaction(
        requireTransactions(store, 'transaction()'),
        { application, messageLimits: limits },
        resolveTiming(timing, options).timeoutMs,
        work,
      ),
    );

  const wide = { ...defaults, limits: widened(limits) };
  const internals: Internals = {
    store,
    limits,
    reporter,
    tracers,
    closed: closer.signal,
    transaction,
    atomic: (name, definition) => registry.atomic(wide, name, definition) as never,
    external: (name, definition) => registry.planned(externalPlan(wide, name, definition as never)) as never,
  };

  function toTarget(target: AnyOperation | Router<never>): Target {
    if (typeof target !== 'function' || 'attempt' in target) return registry.dispatcherOf(target as AnyOperation);
    return (message, delivery) => {
      const picked = target(message as never, delivery);
      return picked ? registry.dispatcherOf(picked) : undefined;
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
      const source = toSource(from, target, consumeOptions);
      const forget = origins.claim(consumeOptions.name, source);
      const starting = startConsumer(host, source, target, consumeOptions);
      starting.then(({ done }) => done).then(forget, forget);
      return starting;
    });

  const publish: Operation<unknown, string> | undefined = hasTransactions(store)
    ? named(PUBLISH_OPERATION, () => registry.atomic(wide, PUBLISH_OPERATION, publishDefinition))
    : undefined;

  async function close(): Promise<void> {
    await Promise.allSettled([...services].map(async (starting) => (await starting).stop()));
    await Promise.all([cleanup.stop(), registry.close()]);
    await counter?.stop();
    closer.abort();
    await detach();
  }

  const once: Once<unknown> = {
    name: application,
    admin: createAdmin(host, cleanup, run),
    migrate: () =>
      run(async () => {
        await store.schema.migrate();
        // Only so that the command line can find it, which is no reason to keep it from starting.
        await store.oversight.register(application).catch(() => {});
      }),
    migrationSql: ({ from = 0 } = {}) => store.schema.sql(from),
    atomic,
    external: (name, definition) =>
      named(name, () => registry.planned(externalPlan(defaults, name, definition as never))),
    saga: (name, definition) => named(name, () => registry.planned(sagaPlan(defaults, name, definition as never))),
    transaction: (work, timing = {}) => transaction(timing, ({ tx }) => work(tx)),
    consume,
    emit: (tx, ...message) =>
      registry.inProgress.during(() => emitInto(requireTransactions(store, 'emit()'), host, tx, ...message)),
    async publish(topic, payload, publishOptions) {
      if (!publish) throw noTransactions('publish()');
      return publish(toPublication(host, checkedTopic(topic), payload, publishOptions));
    },
    relay: (sink, relayOptions = {}) =>
      serve(async () => startRelay({ ...host, store: requireTransactions(store, 'relay()') }, sink, relayOptions)),
    close: () => {
      closing ??= close();
      return closing;
    },
  };
  return Object.defineProperty(once, INTERNALS, { value: internals });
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
