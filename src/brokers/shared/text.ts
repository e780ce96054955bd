import { isUtf8 } from 'node:buffer';

// Ids and headers can become keys, so two that differ on the wire must differ here.

const BINARY = 'base64:';

export function bytesToText(bytes: Buffer): string {
  const text = isUtf8(bytes) ? bytes.toString() : BINARY;
  return text.startsWith(BINARY) ? BINARY + bytes.toString('base64') : text;
}

/** Some clients read binary strings as UTF-8, and 64-bit integers as doubles. */
export function isGarbled(value: unknown): boolean {
  if (typeof value === 'string') return value.includes('\uFFFD');
  return Number.isInteger(value) && !Number.isSafeInteger(value);
}

/** Under its own name, a value that a client has garbled could become the key of two different messages. */
export const headerName = (name: string, value: unknown): string => (isGarbled(value) ? `inexact.${name}` : name);

/** The same JSON, with `characters` written as escapes. */
export function escaped(json: string, characters: RegExp): string {
  return json.replace(characters, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
}
