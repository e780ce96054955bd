import { parseItem } from 'structured-headers';
import { hasCode, OncewardError } from '../core/errors.js';
import { keyParts } from '../core/key.js';
import type { Limits } from '../core/limits.js';
import { Refusal } from './problems.js';

/** Printable ASCII. A comma would be two headers that a proxy has joined, and a quote the start of the other form. */
const BARE = /^[\x20\x21\x23-\x2b\x2d-\x7e]+$/;

const malformed = ({ httpKeyLength, keyBytes }: Limits): Refusal =>
  new Refusal(
    'key-malformed',
    `Send one key of 1 to ${Math.min(httpKeyLength, keyBytes)} printable ASCII characters, such as a UUID.`,
  );

/** The draft's quoted form and Stripe's bare one are the same key. */
export function keyFromHeader(header: string | undefined, limits: Limits): string[] | undefined {
  if (header === undefined) return undefined;
  const key = BARE.test(header) ? header : unquoted(header);
  // What `fetch` sends for a key that is missing. A client's second purchase would pass for a repeat of its first.
  if (typeof key !== 'string' || key === 'undefined' || key === 'null') throw malformed(limits);
  return checkedKey(key, limits);
}

function unquoted(header: string): unknown {
  try {
    return parseItem(header)[0];
  } catch {
    return undefined;
  }
}

export function checkedKey(key: unknown, limits: Limits): string[] | undefined {
  if ([key].flat().some((part) => part === undefined || part === null)) return undefined;
  try {
    const parts = keyParts('key', key, limits);
    if (parts.every((part) => part.length <= limits.httpKeyLength)) return parts;
  } catch (error) {
    if (!hasCode(error, 'INVALID_KEY', 'LIMIT_EXCEEDED')) throw error;
  }
  throw malformed(limits);
}

export function callerParts(caller: unknown, limits: Limits): string[] {
  const parts = caller === undefined || caller === null ? undefined : keyParts('caller', caller, limits);
  // What a template makes of a missing user would put all such callers under one name.
  if (parts && !parts.includes('undefined')) return parts;
  throw new OncewardError(
    'INVALID_KEY',
    '`caller` returned nothing, so this request cannot be kept apart from those of others. Authenticate before the idempotency guard.',
  );
}

/** Stored format. The count keeps a caller's last part from passing for the key's first. */
export const scopedKey = (caller: readonly string[], key: readonly string[]): string[] => [
  String(caller.length),
  ...caller,
  ...key,
];
