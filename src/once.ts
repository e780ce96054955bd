import { type Admin, createAdmin } from './admin/admin.js';
import { Cleanup } from './admin/cleanup.js';
import { type IterableItem, iterableSource } from './brokers/iterable.js';
import { type Consumer, startConsumer } from './consumer/consumer.js';
import type { ConsumeOptions } from './consumer/options.js';
import type { Target } from './consumer/reader.js';
import { Solitude } from './consumer/solitude.js';
import { OncewardError } from './core/errors.js';
import { type Limits, resolveLimits } from './core/limits.js';
import { checkedName, type Duration, durationMs, invalidOption } from './core/options.js';
import type { Outcome } from './core/outcome.js';
import { type Logger, Reporter } from './core/reporter.js';
import type { Envelope, Source } from './core/source.js';
import type { Store } from './core/store.js';
import { Tally } from './core/tally.js';
import { Atomic, type CallOptions, type Operation, valueOrThrow } from './operations/atomic.js';
import { type AtomicDefinition, resolveTiming, type Spec, type Timing, toSpec } from './operations/definition.js';
import { plainTransaction } from './operations/transaction.js';

export interface OnceOptions<Tx, Joinable> extends Timing {
  /** Part of every record's identity, so that services can share a database. Changing it forgets every key. */
  name: string;
  store: Store<Tx, Joinable>;
  limits?: Partial<Limits> | undefined;
  /** pino, or anything with its `info`, `warn` and `error`. Default: JSON lines on standard error. */
  logger?: Logger | false | undefined;
  /** How often this process looks for expired records. Default: each minute. */
  cleanup?: Duration | false | undefined;
}

type Consumable = Source | AsyncIterable<IterableItem> | Iterable<IterableItem>;
type AnyOperation = Operation<never, unknown>;

/** Picks the operation for a decoded message. A message that gets none is parked. */
export type Router<Message> = (message: Message, delivery: Envelope) => AnyOperation | undefined;

export interface Once<Tx, Joinable = Tx> {
  readonly name: string;
  readonly admin: Admin;
  /** Creates or upgrades our tables. Any number of replicas may call it at once. */
  migrate(): Promise<void>;
  /** What `migrate` would run on a database at version `from` (default: an empty one). */
  migrationSql(options?: { from?: number }): string;
  /** Defines an operation whose writes through `tx` happen exactly once per key. */
  atomic<Input, Value = undefined, Raw = Input, Stored = unknown>(
    name: string,
    definition: AtomicDefinition<Input, Value, Tx, Raw, Stored>,
  ): Operation<Raw, Value, Joinable>;
  /** A plain transaction on the same store. It commits when `work` returns, and is not retried. */
  transaction<T>(work: (tx: Tx) => T, options?: Pick<Timing, 'timeout'>): Promise<Awaited<T>>;
  /** Resolves once the consumer is subscribed. */
  consume<Message = unknown>(
    source: Consumable,
    route: Router<Message>,
    options?: ConsumeOptions<Message>,
  ): Promise<Consumer>;
  consume(source: Consumable, operation: AnyOperation, options?: ConsumeOptions): Promise<Consumer>;
  /** Stops consumers and clean-up, and waits for calls in progress. A pool that you passed in stays open. */
  close(): Promise<void>;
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
  const detach = store.attach((error) => reporter.disconnected({ from: 'store', consumer: undefined, error }));

  const names = new Set<string>();
  const atomics = new WeakMap<object, Atomic>();
  const consumers = new Set<Promise<Consumer>>();
  const inProgress = new Tally();
  let closing: Promise<void> | undefined;
  let isClosed = false;

  const closedError = (): OncewardError =>
    new OncewardError('CLOSED', 'once.close() has been called. Create a new one.');

  function run<T>(work: () => Promise<T>): Promise<T> {
    return isClosed ? Promise.reject(closedError()) : inProgress.during(work);
  }

  function define(spec: Spec): Operation<unknown, unknown, unknown> {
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
      caller((outcome) => valueOrThrow(spec.name, outcome)),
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

  async function consume(
    from: Consumable,
    given: AnyOperation | Router<never>,
    consumeOptions: ConsumeOptions = {},
  ): Promise<Consumer> {
    if (closing) throw closedError();
    const target = toTarget(given);
    const host = { application, store, limits, reporter, solitude };
    const starting = startConsumer(host, toSource(from, target, consumeOptions), target, consumeOptions);
    const forget = (): boolean => consumers.delete(starting);
    consumers.add(starting);
    starting.then(({ done }) => done).then(forget, forget);
    return starting;
  }

  async function close(): Promise<void> {
    await Promise.allSettled([...consumers].map(async (starting) => (await starting).stop()));
    isClosed = true;
    await Promise.all([cleanup.stop(), inProgress.atMost(0)]);
    await detach();
  }

  return {
    name: application,
    admin: createAdmin(application, store.parking.catalog, cleanup, run),
    migrate: () => run(() => store.schema.migrate()),
    migrationSql: ({ from = 0 } = {}) => store.schema.sql(from),
    atomic: (name, definition) =>
      define(toSpec({ name: application, limits, timing: options }, name, definition as Spec['definition'])) as never,
    transaction: (work, timing = {}) =>
      run(() => plainTransaction(store, resolveTiming(timing, options).timeoutMs, work)),
    consume,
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
