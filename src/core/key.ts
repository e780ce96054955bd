import { type Digest, digest, joinParts } from './digest.js';
import { OncewardError } from './errors.js';
import { type Limits, lengthOf, limitExceeded } from './limits.js';

/** `42`, `42n` and `'42'` are one part. */
export type KeyPart = string | number | bigint;

/** A business key: one part or several. */
export type Key = KeyPart | readonly KeyPart[];

/** What a `key` function may return, such as an optional header. A missing part is refused at run time. */
export type MaybeKey = KeyPart | undefined | readonly (KeyPart | undefined)[];

export function keyParts(what: 'key' | 'orderBy value' | 'entity' | 'caller', key: unknown, limits: Limits): string[] {
  const given: readonly unknown[] = Array.isArray(key) ? key : [key];
  if (given.length === 0) throw invalidKey(`The ${what} has no parts`);
  const parts: string[] = [];
  let bytes = 0;
  for (const part of given) {
    const flaw = flawOf(part);
    if (flaw) throw invalidKey(`${given.length > 1 ? `Part ${parts.length + 1} of the` : 'The'} ${what} is ${flaw}`);
    // Writing out a huge bigint would take minutes.
    if (lengthOf(part) > limits.keyBytes) throw limitExceeded(`The ${what}`, 'keyBytes', limits);
    const text = String(part);
    bytes += Buffer.byteLength(text);
    if (bytes > limits.keyBytes) throw limitExceeded(`The ${what}`, 'keyBytes', limits);
    parts.push(text);
  }
  return parts;
}

function flawOf(part: unknown): string | undefined {
  if (part === undefined || part === null) return 'missing';
  if (part === '') return 'empty';
  if (typeof part === 'string') return part.isWellFormed() ? undefined : 'text with a lone surrogate';
  if (typeof part === 'number') return Number.isSafeInteger(part) ? undefined : 'a number that is not a safe integer';
  return typeof part === 'bigint' ? undefined : `of type ${typeof part}`;
}

function invalidKey(problem: string): OncewardError {
  return new OncewardError('INVALID_KEY', `${problem}. Use a non-empty string, a safe integer or a bigint.`);
}

/** Stored format: the id of a key's record. */
export function recordId(application: string, operation: string, key: readonly string[]): Digest {
  return digest(joinParts([application, operation, ...key]));
}

/** Stored format: the 48-bit number that stands for an operation in its records. */
export function operationId(application: string, operation: string): number {
  return Number.parseInt(digest(joinParts([application, operation])).slice(0, 12), 16);
}
