import { types } from 'node:util';
import { isInteger, parse, stringify } from 'lossless-json';
import { messageOf, OncewardError } from './errors.js';
import type { Envelope } from './source.js';

// Fatal, because replacing bad bytes would give different keys the same text. It drops a byte order mark.
const utf8 = new TextDecoder('utf-8', { fatal: true });

/** Where a number with enough digits to lose some could start. */
const LONG_NUMBER = /(?:^|[:,[])\s*-?\d{16}/;

export function decodeJson(body: Uint8Array): unknown {
  const text = utf8.decode(body);
  // The built-in parser is several times faster, and exact for everything else.
  if (!LONG_NUMBER.test(text)) return JSON.parse(text);
  return parse(text, null, { parseNumber, onDuplicateKey: ({ newValue }) => newValue });
}

/** What consumers decode with, unless they are given a `decode`. */
export function decodeBody(body: Uint8Array, delivery?: Pick<Envelope, 'tombstone'>): unknown {
  if (!delivery?.tombstone) return decodeJson(body);
  const advice = 'Give consume() a `decode` that makes an input of its `orderingKey` when `tombstone` is set.';
  throw new OncewardError('INVALID_INPUT', `The record is a tombstone, and has no value. ${advice}`);
}

function parseNumber(text: string): number | bigint {
  const number = Number(text);
  return Number.isSafeInteger(number) || !isInteger(text) ? number : BigInt(text);
}

/** Like `JSON.stringify`, but it writes bigints, and refuses what JSON would lose. */
export function encodeJson(what: string, value: unknown): string {
  try {
    const text = stringify(value, refuseLossy);
    if (text === undefined) throw new Error(`it is ${typeof value}`);
    return text;
  } catch (error) {
    throw new OncewardError('INVALID_INPUT', `${what} cannot be written as JSON: ${messageOf(error)}.`, error);
  }
}

function refuseLossy(_name: string, value: unknown): unknown {
  if (types.isMap(value) || types.isSet(value)) throw new Error('it holds a Map or a Set; use an object or an array');
  if (typeof value === 'number' && !Number.isFinite(value)) throw new Error(`it holds ${value}`);
  return value;
}
