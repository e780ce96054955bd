import { AsyncResource } from 'node:async_hooks';
import type { StandardSchemaV1 } from '@standard-schema/spec';
import type { Emit } from '../core/emit.js';
import { OncewardError } from '../core/errors.js';
import type { MaybePromise } from '../core/in-order.js';
import { type MaybeKey, operationId } from '../core/key.js';
import type { Limits } from '../core/limits.js';
import { checkedName, type Duration, durationMs, invalidOption, requireFunction } from '../core/options.js';
import type { Envelope } from '../core/source.js';
import { type Codec, ResultFormat } from '../core/values.js';
import type { Guard, GuardParts } from './guards/guards.js';

export interface HandlerContext<Tx> {
  /** The transaction that also holds the key's record. Only writes through it happen once. */
  readonly tx: Tx;
  /** Adds an outgoing message to the transaction, and returns its id. */
  readonly emit: Emit;
}

/** Set on an operation, or on `createOnce` for all of them. */
export interface Timing {
  /** How long a key is remembered, at least. Default: 30 days. */
  keep?: Duration | 'forever' | undefined;
  /** How long a handler may take. Default: 30 s. */
  timeout?: Duration | undefined;
  /** How long a copy waits for the key's holder before it is answered `busy`. Default: 5 s. */
  wait?: Duration | undefined;
}

export interface Identity<Input, Value, Raw, Stored> extends Timing {
  /** Any Standard Schema. The handler gets its output. */
  input?: StandardSchemaV1<Raw, Input>;
  /** The business key. Without it a delivery's key is the producer's message id. */
  key?: (input: Input, delivery: Envelope) => MaybeKey;
  /** Equal values run one at a time, in order. `undefined` leaves an input unordered. */
  orderBy?: (input: Input, delivery: Envelope) => MaybeKey;
  /** What must be equal for a repeat not to be a conflict, picked before the schema runs. Default: the whole input. */
  fingerprint?: false | ((input: NoInfer<Raw>) => unknown);
  codec?: Codec<Value, Stored>;
}

interface OneAtATime<Input, Value, Tx> {
  handle: (input: Input, context: HandlerContext<Tx>) => MaybePromise<Value>;
  /** Lets calls that are already waiting share a transaction, one after another. */
  group?: boolean;
  handleBatch?: never;
}

interface ManyAtATime<Input, Value, Tx> {
  /** Gets the fresh inputs only. Returns nothing, or a value for each. */
  // biome-ignore lint/suspicious/noConfusingVoidType: a function without a return statement gives void
  handleBatch: (inputs: Input[], context: HandlerContext<Tx>) => MaybePromise<readonly Value[] | void>;
  handle?: never;
  group?: never;
}

export type AtomicDefinition<Input, Value, Tx, Raw = Input, Stored = unknown> = Identity<Input, Value, Raw, Stored> &
  (OneAtATime<Input, Value, Tx> | ManyAtATime<Input, Value, Tx>);

export interface TimingMs {
  readonly keepMs: number | null;
  readonly timeoutMs: number;
  readonly waitMs: number;
}

export type Mode = 'single' | 'group' | 'batch';

/** A checked definition, of any kind. Its types have done their work, and are gone. */
export interface Spec extends TimingMs {
  readonly application: string;
  readonly name: string;
  readonly id: number;
  readonly limits: Limits;
  /** The application's own, also where `limits` leave room for what we put around an input. */
  readonly messageLimits: Limits;
  readonly format: ResultFormat;
  readonly guard: GuardParts<unknown> | undefined;
  /** The asynchronous context of its definition, for work that is no one caller's. */
  readonly scope: AsyncResource;
  readonly isBatch: boolean;
  readonly definition: Identity<unknown, unknown, unknown, unknown>;
}

export interface AtomicSpec extends Spec {
  readonly mode: Mode;
  readonly definition: AtomicDefinition<unknown, unknown, unknown> & { guard?: Guard<unknown> | undefined };
}

export interface Application extends Pick<Spec, 'limits' | 'messageLimits'> {
  readonly name: string;
  readonly timing: Timing;
}

export function resolveTiming(own: Timing, inherited: Timing = {}): TimingMs {
  const keep = own.keep ?? inherited.keep ?? '30d';
  return {
    keepMs: keep === 'forever' ? null : durationMs('keep', keep, '1000y'),
    timeoutMs: durationMs('timeout', own.timeout ?? inherited.timeout ?? '30s'),
    waitMs: durationMs('wait', own.wait ?? inherited.wait ?? '5s'),
  };
}

const IDENTITY_FIELDS = ['input', 'key', 'orderBy', 'fingerprint', 'keep', 'timeout', 'wait'];

/** A misspelt `key` would quietly fall back to the message id, and let a resent order through. */
export function requireFields(name: string, definition: object, fields: readonly string[]): void {
  if (typeof definition !== 'object' || definition === null) {
    throw invalidOption(`The definition of '${name}'`, 'an object', definition);
  }
  const stray = Object.keys(definition).find((field) => !fields.includes(field));
  if (stray) throw invalidOption(`Each field of '${name}'`, `one of ${fields.join(', ')}`, stray);
}

export function toFormat(limits: Limits, codec: Codec<unknown> | undefined): ResultFormat {
  if (codec) {
    requireFunction('codec.encode', codec.encode);
    requireFunction('codec.decode', codec.decode);
  }
  return new ResultFormat(limits, codec);
}

/** `ownFields` are those that this kind of operation has beside its identity. */
export function toSpec(
  application: Application,
  name: string,
  definition: Spec['definition'],
  ownFields: readonly string[],
): Spec {
  checkedName("An operation's name", name);
  requireFields(name, definition, [...IDENTITY_FIELDS, ...ownFields]);
  const { input, key, orderBy, fingerprint, codec } = definition;
  if (key !== undefined) requireFunction('key', key);
  if (orderBy !== undefined) requireFunction('orderBy', orderBy);
  if (fingerprint !== undefined && fingerprint !== false) requireFunction('fingerprint', fingerprint);
  if (input !== undefined && !input?.['~standard']) throw invalidOption('input', 'a Standard Schema', input);
  return {
    ...resolveTiming(definition, application.timing),
    application: application.name,
    name,
    id: operationId(application.name, name),
    limits: application.limits,
    messageLimits: application.messageLimits,
    format: toFormat(application.limits, codec),
    guard: undefined,
    scope: new AsyncResource('onceward'),
    isBatch: false,
    definition: { ...definition },
  };
}

export function toAtomicSpec(application: Application, name: string, definition: AtomicSpec['definition']): AtomicSpec {
  const spec = toSpec(application, name, definition, ['guard', 'codec', 'handle', 'handleBatch', 'group']);
  const { guard, handle, handleBatch, group } = definition;
  if (handleBatch && (handle || group !== undefined)) {
    throw new OncewardError('INVALID_OPTION', `'${name}' has handleBatch, so it takes neither handle nor group.`);
  }
  requireFunction(handleBatch ? 'handleBatch' : 'handle', handleBatch ?? handle);
  if (guard !== undefined) requireFunction('guard', guard);
  const mode = handleBatch ? 'batch' : group ? 'group' : 'single';
  return { ...spec, mode, isBatch: mode === 'batch', guard: guard?.(), definition: { ...definition } };
}
