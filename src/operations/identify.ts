import type { StandardSchemaV1 } from '@standard-schema/spec';
import type { Digest } from '../core/digest.js';
import { messageOf, OncewardError } from '../core/errors.js';
import { fingerprint } from '../core/fingerprint.js';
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
  readonly orderBy: readonly string[] | undefined;
  readonly fingerprint: Digest | null;
  /** Never handed out: each try of the handler gets a copy. */
  readonly input: unknown;
}

const ISSUES_SHOWN = 5;

export function identify(spec: Spec, given: unknown, envelope: Envelope, key?: Key): MaybePromise<Identified> {
  const { definition, limits } = spec;
  const raw = snapshot(given, new InputBudget(limits));
  const pick = definition.fingerprint;
  const whole = pick === undefined ? fingerprint(raw, limits) : null;
  // A schema may fill in its argument, and `pick` must see the input as it came.
  return andThen(validate(spec, pick && definition.input ? snapshot(raw) : raw), (input) => {
    const parts = keyParts('key', key === undefined ? keyOf(spec, input, envelope) : key, limits);
    const order = ask(spec, 'orderBy', () => definition.orderBy?.(input, envelope)) ?? undefined;
    return {
      id: recordId(spec.application, spec.name, parts),
      key: parts,
      orderBy: order === undefined ? undefined : keyParts('orderBy value', order, limits),
      fingerprint: pick ? narrowedFingerprint(spec, pick, raw) : whole,
      input,
    };
  });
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

function ask<T>(spec: Spec, field: 'key' | 'orderBy' | 'fingerprint', read: () => T): T {
  try {
    return read();
  } catch (error) {
    const code = field === 'fingerprint' ? 'INVALID_INPUT' : 'INVALID_KEY';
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
