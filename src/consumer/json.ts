import { isInteger, parse } from 'lossless-json';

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
