import { createRequire } from 'node:module';
import type { Columns } from '../admin/columns.js';
import { type Facts, number, printable, printableLines } from '../admin/words.js';

const LONGEST_WHY = 80;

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
