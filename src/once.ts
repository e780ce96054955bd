import { createAdmin } from './admin/admin.js';
import { Cleanup } from './admin/cleanup.js';
import type { AnyOperation, Consumable, Once, OnceOptions, Router } from './api.js';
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
import type { Store } from './core/store.js';
import { Tally } from './core/tally.js';
import { Atomic, type CallOptions, type Operation, valueOrThrow } from './operations/atomic.js';
import { resolveTiming, type Spec, toSpec } from './operations/definition.js';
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

export function createOnce<Tx, Joinable = Tx>(options: OnceOptions<Tx, Joinable>): Once<Tx, Joinable> {
  const { store, cleanup: cleanupEvery = '1m' } = options;
  const application = checkedName('name', options.name);
  if (typeof store?.transact !== 'function') {
    throw new OncewardError(
      'INVALID_OPTION',
      'store must be one with transactions, such as pgStore(pool) or sqliteStore(path).',
    );
  }
  const limits = resolveLimits(options.limits);
  resolveTiming(options);
  const reporter = new Reporter(application, options.logger);
  const cleanup = new Cleanup(store, reporter);
  if (cleanupEvery !== false) cleanup.schedule(durationMs('cleanup', cleanupEvery));
  const detach = store.attach((error) => reporter.disconnected({ from: 'store', error }));

  const names = new Set<string>();
  const atomics = new WeakMap<object, Atomic>();
  const host = { application, store, limits, reporter, solitude };
  const services = new Set<Promise<Service>>();
  const inProgress = new Tally();
  let closing: Promise<void> | undefined;
  let isClosed = false;

  const closedError = (): OncewardError =>
    new OncewardError('CLOSED', 'once.close() has been called. Create a new one.');

  function run<T>(work: () => Promise<T>): Promise<T> {
    return isClosed ? Promise.reject(closedError()) : inProgress.during(work);
  }

  function define(name: string, definition: Spec['definition']): Operation<unknown, unknown, unknown> {
    const spec = toSpec({ name: application, limits, timing: options }, name, definition);
    if (names.has(spec.name)) {
      throw new OncewardError(
        'DUPLICATE_OPERATION',
        `'${spec.name}' is defined twice. The two would share their keys.`,
      );
    }
    names.add(spec.name);
    const atomic = new Atomic(spec, store as Store<unknown, unknown>);
    const caller =
      <T>(present: (outcome: Outcome<unknown>) => T) =>
      (input: unknown, callOptions?: CallOptions<unknown>): Promise<T> => {
        const call = (): Promise<T> => atomic.call(input, callOptions, present);
        // A transaction that is still open when we close may finish what it began.
        return callOptions?.tx === undefined ? run(call) : inProgress.during(call);
      };
    const operation = Object.assign(
      caller((outcome) => valueOrThrow(spec, outcome)),
      { attempt: caller((outcome) => outcome) },
    );
    atomics.set(operation, atomic);
    return Object.defineProperty(operation, 'name', { value: spec.name });
  }

  function atomicOf(operation: AnyOperation): Atomic {
    const atomic = atomics.get(operation);
    if (atomic) return atomic;
    throw invalidOption("A consumer's operation", 'defined with atomic() on the same createOnce', operation);
  }

  function toTarget(target: AnyOperation | Router<never>): Target {
    if (typeof target !== 'function' || 'attempt' in target) return atomicOf(target as AnyOperation);
    return (message, delivery) => {
      const picked = target(message as never, delivery);
      return picked ? atomicOf(picked) : undefined;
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

  const publish = define(PUBLISH_OPERATION, publishDefinition as Spec['definition']);

  async function close(): Promise<void> {
    await Promise.allSettled([...services].map(async (starting) => (await starting).stop()));
    isClosed = true;
    await Promise.all([cleanup.stop(), inProgress.atMost(0)]);
    await detach();
  }

  return {
    name: application,
    admin: createAdmin(application, store, cleanup, run),
    migrate: () => run(() => store.schema.migrate()),
    migrationSql: ({ from = 0 } = {}) => store.schema.sql(from),
    atomic: (name: string, definition: object) => define(name, definition as Spec['definition']) as never,
    transaction: (work, timing = {}) =>
      run(() => plainTransaction(store, resolveTiming(timing, options).timeoutMs, work)),
    consume,
    emit: (tx, ...message) => inProgress.during(() => emitInto(store, host, tx, ...message)),
    publish: async (topic, payload, publishOptions) =>
      (await publish(toPublication(host, checkedTopic(topic), payload, publishOptions))) as string,
    relay: (sink, relayOptions = {}) => serve(() => startRelay(host, sink, relayOptions)),
    close: () => {
      closing ??= close();
      return closing;
    },
  };
}

function toSource(from: Consumable, target: Target, { name }: ConsumeOptions): Source {
  if (typeof from === 'object' && from !== null) {
    // A string is iterable too, and so is left out here.
    if (Symbol.asyncIterator in from || Symbol.iterator in from) {
      if (name !== undefined || typeof target !== 'function') {
        return iterableSource(name ?? `iterable:${(target as Atomic).spec.name}`, from);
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
