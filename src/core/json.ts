import { types } from 'node:util';
import { isInteger, parse, stringify } from 'lossless-json';
import { messageOf, OncewardError } from './errors.js';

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
