import type { FirstOf } from '../transactional/tables.js';
import type { Syntax } from './dialect.js';

/** `?, ?, ?` */
export function marks(count: number): string {
  return rows(count, '?');
}

/** `row, row, row`, for a VALUES list. */
export function rows(count: number, row: string): string {
  return Array(count).fill(row).join(', ');
}

export const ordering = (columns: readonly string[], isDescending = false): string =>
  `order by ${columns.map((column) => (isDescending ? `${column} desc` : column)).join(', ')}`;

/** For the savepoints of libraries that leave the wording to their driver. */
export const SAVEPOINT = {
  set: (name: string): string => `savepoint ${name}`,
  rollBack: (name: string): string => `rollback to savepoint ${name}`,
  release: (name: string): string => `release savepoint ${name}`,
};

/** What PostgreSQL and SQLite have in common. */
export const STANDARD_SYNTAX = {
  text: 'text',
  hasReturning: true,
  quote: (name) => `"${name.replaceAll('"', '""')}"`,
  onConflict: (key, columns) =>
    `on conflict (${key}) do ${columns.length > 0 ? `update set ${columns.map((column) => `${column} = excluded.${column}`).join(', ')}` : 'nothing'}`,
  // With a plain equality PostgreSQL may walk the primary key, and read all of one long lane for each lookup of another.
  firsts: (db, table, keys, { by, orderBy, column, isDescending }: FirstOf) =>
    db.query(
      `select column1 as asked, (select ${column} from ${table} where ${by} between keys.column1 and keys.column1
         ${ordering([by, ...orderBy], isDescending)} limit 1) as found from (values ${rows(keys.length, '(?)')}) keys`,
      keys,
    ),
} satisfies Partial<Syntax>;
