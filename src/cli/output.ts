import { types } from 'node:util';
import { escaped, number, printable, printableLines, UNPRINTABLE, withoutPasswords } from '../admin/words.js';

// Everything that the command prints goes through here, so that stored text stays text.

const PROGRESS_EVERY_MS = 2000;

const secrets = new Set<string>();

/** For a password, which a driver may quote apart from its URL. */
export function keepSecret(secret: string): void {
  if (secret) secrets.add(secret);
}

export function complain(text: string): void {
  // A URL that was typed in the wrong place can have anything in its password.
  let safe = text.trimEnd().replace(/(:\/\/[^\s:/]*:).*@/g, '$1***@');
  // As a whole word, since blanking a short one inside others would spell it out.
  for (const secret of secrets)
    safe = safe.replace(new RegExp(`(?<!\\w)${secret.replace(/[^\w]/g, escaped)}(?!\\w)`, 'g'), '***');
  process.stderr.write(`${printableLines(safe).join('\n')}\n`);
}

export function say(...lines: string[]): void {
  process.stdout.write(lines.map((line) => `${printable(line).trimEnd()}\n`).join(''));
}

export function sayJson(value: unknown): void {
  const lines = JSON.stringify(toPlain(value, []), null, 2).split('\n');
  process.stdout.write(`${lines.map((line) => line.replace(UNPRINTABLE, escaped)).join('\n')}\n`);
}

/** A stored value may hold what JSON has no form for. */
function toPlain(value: unknown, ancestors: readonly unknown[], name = ''): unknown {
  if (typeof value === 'bigint') return String(value);
  if (typeof value === 'string') return name === 'message' || name === 'stack' ? withoutPasswords(value) : value;
  if (typeof value !== 'object' || value === null || types.isDate(value)) return value;
  if (types.isUint8Array(value)) return Buffer.from(value).toString('base64');
  if (ancestors.includes(value)) return '[circular]';
  const inside = [...ancestors, value];
  if (Symbol.iterator in value) return Array.from(value as Iterable<unknown>, (item) => toPlain(item, inside));
  return Object.fromEntries(Object.entries(value).map(([field, item]) => [field, toPlain(item, inside, field)]));
}

/** Says nothing about work that is quick. */
export function progress(describe: (count: string) => string): (count: number) => void {
  let saidAt = performance.now();
  return (count) => {
    if (performance.now() - saidAt < PROGRESS_EVERY_MS) return;
    saidAt = performance.now();
    complain(describe(number(count)));
  };
}
