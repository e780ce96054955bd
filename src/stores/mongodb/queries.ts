import type { Document } from 'mongodb';
import {
  type Changes,
  type Filter,
  isValue,
  keyOf,
  type Row,
  type Table,
  type Value,
} from '../transactional/tables.js';

// Rows, filters and changes as MongoDB spells them. A table's key is its documents' `_id`.

const OPERATORS: Record<string, string> = { among: '$in', not: '$ne', above: '$gt', atLeast: '$gte', atMost: '$lte' };

export const fieldOf = (table: Table, column: string): string => (column === keyOf(table) ? '_id' : column);

export const toDocument = (table: Table, row: Record<string, Value>): Document =>
  Object.fromEntries(Object.entries(row).map(([column, value]) => [fieldOf(table, column), value]));

export const toRow = (table: Table, columns: readonly string[], document: Document): Row =>
  Object.fromEntries(columns.map((column) => [column, document[fieldOf(table, column)] ?? null]));

export const sortOf = (table: Table, columns: readonly string[], isDescending = false): Record<string, 1 | -1> =>
  Object.fromEntries(columns.map((column) => [fieldOf(table, column), isDescending ? -1 : 1]));

/** Undefined if no document can match. */
export function toQuery(table: Table, filter: Filter): Document | undefined {
  const query: Document = {};
  for (const [column, test] of Object.entries(filter)) {
    if (test === undefined) continue;
    if (!isValue(test) && test.among?.length === 0) return undefined;
    query[fieldOf(table, column)] = isValue(test)
      ? test
      : Object.fromEntries(Object.entries(test).map(([name, value]) => [OPERATORS[name], value]));
  }
  return query;
}

export function toUpdate(changes: Changes): Document {
  const update: Record<'$set' | '$inc', Document> = { $set: {}, $inc: {} };
  for (const [column, change] of Object.entries(changes)) {
    if (change === undefined) continue;
    if (isValue(change)) update.$set[column] = change;
    else update.$inc[column] = change.plus;
  }
  return update;
}
