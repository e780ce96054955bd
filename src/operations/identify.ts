import { AsyncResource } from 'node:async_hooks';
import { randomUUID } from 'node:crypto';
import type { StandardSchemaV1 } from '@standard-schema/spec';
import { type Digest, digest, joinParts } from '../core/digest.js';
import { messageOf, OncewardError } from '../core/errors.js';
import { fingerprint } from '../core/fingerprint.js';
import { advanced, type Gate } from '../core/guard.js';
import { andThen, type MaybePromise } from '../core/in-order.js';
import { type Key, keyParts, recordId } from '../core/key.js';
import { InputBudget } from '../core/limits.js';
import { snapshot } from '../core/snapshot.js';
import type { Envelope } from '../core/source.js';
import type { Spec } from './definition.js';

/** An input with everything that is taken from it before its handler runs. */
export interface Identified {
  readonly id: Digest;
  readonly key: readonly string[];
  /** False if its guard tells repeats, and nothing is stored per call. */
  readonly isRecorded: boolean;
  readonly gate: Gate | undefined;
  readonly orderBy: readonly string[] | undefined;
  readonly fingerprint: Digest | null;
  /** The caller's asynchronous context. A handler starts when a connection is free, in that of some other call. */
  readonly scope: AsyncResource;
  /** Never handed out: each try of the handler gets a copy. */
  readonly input: unknown;
}

const ISSUES_SHOWN = 5;

export function identify(spec: Spec, given: unknown, envelope: Envelope, key?: Key): MaybePromise<Identified> {
  const { definition, limits } = spec;
  const scope = spec.isBatch ? spec.scope : new AsyncResource('onceward');
  const raw = snapshot(given, new InputBudget(limits));
  const pick = definition.fingerprint;
  const whole = pick === undefined ? fingerprint(raw, limits) : null;
  // A schema may fill in its argument, and `pick` must see the input as it came.
  return andThen(validate(spec, pick && definition.input ? snapshot(raw) : raw), (input) => {
    const gate = gateOf(spec, input, envelope);
    const print = pick ? narrowedFingerprint(spec, pick, raw) : whole;
    const isRecorded = key !== undefined || definition.key !== undefined || !spec.guard?.isKeyOptional;
    const parts = isRecorded
      ? keyParts('key', key === undefined ? keyOf(spec, input, envelope) : key, limits)
      : standInKey(gate, whole);
    return {
      id: recordId(spec.application, spec.name, parts),
      key: parts,
      isRecorded,
      orderBy: orderOf(spec, input, envelope),
      fingerprint: print,
      gate,
      scope,
      input,
    };
  });
}

/**
 * What copies have in common where there is no key, so that they still take turns. Never a narrowed fingerprint:
 * different inputs can share that, and the second would be dropped as a copy.
 */
function standInKey(gate: Gate | undefined, whole: Digest | null): string[] {
  return gate ? [...gate.entity, advanced(gate.rule)] : [whole ?? randomUUID()];
}

function orderOf(spec: Spec, input: unknown, envelope: Envelope): string[] | undefined {
  const { orderBy } = spec.definition;
  if (!orderBy) return envelope.orderingKey ? [envelope.orderingKey] : undefined;
  const order = ask(spec, 'orderBy', () => orderBy(input, envelope)) ?? undefined;
  return order === undefined ? undefined : keyParts('orderBy value', order, spec.limits);
}

function gateOf(spec: Spec, input: unknown, envelope: Envelope): Gate | undefined {
  const { guard } = spec;
  if (!guard || guard.index !== undefined) return undefined;
  const { scope = spec.name, column } = guard;
  const rule = ask(spec, 'guard', () => guard.rule(input, envelope));
  const entity = keyParts(
    'entity',
    ask(spec, 'guard', () => guard.entity(input, envelope)),
    spec.limits,
  );
  if (column && entity.length > 1)
    throw new OncewardError('INVALID_KEY', 'With `column`, the entity must be one value.');
  // Stored format. A row is one entity, whichever application writes to it.
  const place = column ? ['', column.table, column.id, column.name] : [spec.application, scope];
  return { id: digest(joinParts([...place, ...entity])), entity, column, rule };
}

/** For a message that cannot run, so that discarding it can still move its sequence on. */
export function guessGate(spec: Spec, raw: unknown, envelope: Envelope): Gate | undefined {
  try {
    return gateOf(spec, raw, envelope);
  } catch {
    return undefined;
  }
}

function narrowedFingerprint(spec: Spec, pick: (raw: unknown) => unknown, raw: unknown): Digest {
  const part = ask(spec, 'fingerprint', () => pick(raw));
  if (part !== undefined) return fingerprint(part, spec.limits);
  // A misspelt field would make every input equal, and drop a changed amount in silence.
  throw new OncewardError(
    'INVALID_INPUT',
    `The fingerprint function of '${spec.name}' returned undefined. If that field is optional, return it in an array.`,
  );
}

function keyOf(spec: Spec, input: unknown, envelope: Envelope): unknown {
  const { key } = spec.definition;
  if (key) return ask(spec, 'key', () => key(input, envelope));
  if (envelope.id !== undefined) return envelope.id;
  throw new OncewardError(
    'INVALID_KEY',
    `'${spec.name}' has no key function, and got neither { key } nor a message id. Give it \`key: (input) => ...\`.`,
  );
}

function ask<T>(spec: Spec, field: 'key' | 'orderBy' | 'fingerprint' | 'guard', read: () => T): T {
  try {
    return read();
  } catch (error) {
    if (error instanceof OncewardError) throw error;
    const code = field === 'fingerprint' || field === 'guard' ? 'INVALID_INPUT' : 'INVALID_KEY';
    throw new OncewardError(code, `The ${field} function of '${spec.name}' threw: ${messageOf(error)}`, error);
  }
}

function validate(spec: Spec, raw: unknown): MaybePromise<unknown> {
  const schema = spec.definition.input;
  if (!schema) return raw;
  return andThen(schema['~standard'].validate(raw), (result) => {
    if (!result.issues) return result.value;
    const problems = result.issues.slice(0, ISSUES_SHOWN).map(describeIssue).join('; ');
    throw new OncewardError('INVALID_INPUT', `The input of '${spec.name}' is invalid: ${problems}`, result.issues);
  });
}

function describeIssue({ path, message }: StandardSchemaV1.Issue): string {
  const where = Array.from(path ?? [], (step) => String(typeof step === 'object' ? step.key : step)).join('.');
  return where ? `${where}: ${message}` : message;
}
