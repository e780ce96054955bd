import { createRequire } from 'node:module';
import { types } from 'node:util';
import type { Columns } from '../admin/columns.js';
import {
  escaped,
  type Facts,
  number,
  printable,
  printableLines,
  UNPRINTABLE,
  withoutPasswords,
} from '../admin/words.js';

// Everything that the command prints goes through here, so that stored text stays text.

const LONGEST_WHY = 80;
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

/** The library takes longer to load than most commands take to run. */
const stringWidth = (text: string): number =>
  /^[ -~]*$/.test(text)
    ? text.length
    : (createRequire(import.meta.url)('string-width') as typeof import('string-width')).default(text);

const padding = (text: string, width: number): string => ' '.repeat(width - stringWidth(text));

export function table<Item>(columns: Columns<Item>, items: readonly Item[]): string[] {
  const rows = [[], ...items.map(() => [])] as string[][];
  const all = Object.entries(columns);
  for (const [heading, read] of all) {
    const values = items.map(read);
    const cells = [
      heading.toUpperCase(),
      ...values.map((value) => (typeof value === 'number' ? number(value) : printable(value || '-'))),
    ];
    if (heading === all.at(-1)?.[0] && typeof values[0] !== 'number') {
      for (const [index, cell] of cells.entries()) rows[index]?.push(heading === 'Why' ? shortened(cell) : cell);
      break;
    }
    const width = cells.reduce((widest, cell) => Math.max(widest, stringWidth(cell)), 0);
    for (const [index, cell] of cells.entries())
      rows[index]?.push(typeof values[0] === 'number' ? padding(cell, width) + cell : cell + padding(cell, width));
  }
  return rows.map((cells) => cells.join('  '));
}

const shortened = (text: string): string => text.replace(new RegExp(`^(.{${LONGEST_WHY}}).+`, 'u'), '$1…');

/** Later lines of a value are indented, so that none can pass for a fact of its own. */
export function listing(facts: Facts): string[] {
  const known = facts.filter(([, value]) => value);
  const width = Math.max(...known.map(([label]) => label.length)) + 2;
  return known.flatMap(([label, value = '']) =>
    printableLines(value).map((line, index) => (index === 0 ? label : '').padEnd(width) + line),
  );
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
