import type { Admin } from './admin/admin.js';
import type { IterableItem } from './brokers/iterable.js';
import type { Consumer } from './consumer/consumer.js';
import type { ConsumeOptions } from './consumer/options.js';
import type { EmitOptions } from './core/emit.js';
import type { Limits } from './core/limits.js';
import type { Duration } from './core/options.js';
import type { Logger } from './core/reporter.js';
import type { Sink } from './core/sink.js';
import type { Envelope, Source } from './core/source.js';
import type { LeaseStore, Store } from './core/store.js';
import type { AtomicDefinition, Timing } from './operations/definition.js';
import type { Operation } from './operations/dispatcher.js';
import type { Guard } from './operations/guards/guards.js';
import type { ExternalDefinition } from './operations/runs/external.js';
import type { SagaDefinition } from './operations/runs/saga.js';
import type { SendFunction } from './outbox/function-sink.js';
import type { PublishOptions } from './outbox/publish.js';
import type { Relay, RelayOptions } from './outbox/relay.js';

/** For brokers, which may not import the consumer. */
export type { ConsumeOptions };

export interface OnceOptions<AnyStore extends LeaseStore = Store> extends Timing {
  /** Part of every record's identity, so that services can share a database. Changing it forgets every key. */
  name: string;
  store: AnyStore;
  limits?: Partial<Limits> | undefined;
  /** pino, or anything with its `info`, `warn` and `error`. Default: JSON lines on standard error. */
  logger?: Logger | false | undefined;
  /** How often this process looks for expired records. Default: each minute. */
  cleanup?: Duration | false | undefined;
  /** How often this process adds its counts of calls to the store, for `admin` and the dashboard. Default: 10 s. */
  counts?: Duration | false | undefined;
}

export type Consumable = Source | AsyncIterable<IterableItem> | Iterable<IterableItem>;
export type AnyOperation = Operation<never, unknown, never, unknown>;

/** Picks the operation for a decoded message. A message that gets none is parked. */
export type Router<Message> = (message: Message, delivery: Envelope) => AnyOperation | undefined;

/** All that a store without transactions, such as Redis, can do. */
export interface ExternalOnce<Tx = never> {
  readonly name: string;
  readonly admin: Admin;
  /** Creates or upgrades our tables. Any number of replicas may call it at once. */
  migrate(): Promise<void>;
  /** Defines a call to another system: one holder at a time, and never repeated in doubt unless `whenUnknown` says so. */
  external<Input, Value = undefined, Raw = Input, Stored = unknown>(
    name: string,
    definition: ExternalDefinition<Input, Value, Tx, Raw, Stored>,
  ): Operation<Raw, Value>;
  /** Defines a chain of steps that all happen, or are undone in reverse. Its value is theirs, by name. */
  saga<Input, All, Raw = Input>(name: string, definition: SagaDefinition<Input, All, Tx, Raw>): Operation<Raw, All>;
  /** Resolves once the consumer is subscribed. */
  consume<Message = unknown>(
    source: Consumable,
    route: Router<Message>,
    options?: ConsumeOptions<Message>,
  ): Promise<Consumer>;
  consume(source: Consumable, operation: AnyOperation, options?: ConsumeOptions): Promise<Consumer>;
  /** Stops consumers, relays and clean-up, and waits for calls in progress. A pool that you passed in stays open. */
  close(): Promise<void>;
}

export interface Once<Tx, Joinable = Tx> extends ExternalOnce<Tx> {
  /** What `migrate` would run on a database at version `from` (default: an empty one). */
  migrationSql(options?: { from?: number }): string;
  /** Defines an operation whose writes through `tx` happen exactly once per key. */
  atomic<Input, Value = undefined, Raw = Input, Stored = unknown>(
    name: string,
    definition: AtomicDefinition<Input, Value, Tx, Raw, Stored> & { guard: Guard<Input, Tx> },
  ): Operation<Raw, Value, Joinable, undefined>;
  atomic<Input, Value = undefined, Raw = Input, Stored = unknown>(
    name: string,
    definition: AtomicDefinition<Input, Value, Tx, Raw, Stored>,
  ): Operation<Raw, Value, Joinable>;
  /** A plain transaction on the same store. It commits when `work` returns, and is not retried. */
  transaction<T>(work: (tx: Tx) => T, options?: Pick<Timing, 'timeout'>): Promise<Awaited<T>>;
  /** Adds an outgoing message to any open transaction on the store's database. Resolves with its id. */
  emit(tx: Joinable, topic: string, payload: unknown, options?: EmitOptions): Promise<string>;
  /** Stores one outgoing message per topic and key, however often it is called. Resolves with that message's id. */
  publish(topic: string, payload: unknown, options: PublishOptions): Promise<string>;
  /** Sends this application's outgoing messages. Resolves once the sink is connected. */
  relay(sink: Sink | SendFunction, options?: RelayOptions): Promise<Relay>;
}
