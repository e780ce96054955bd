import type { Column, Gate, Position } from '../../core/guard.js';
import { missingRowName } from '../transactional/missing-rows.js';
import type { RowChange } from '../transactional/tables.js';
import type { Queryable } from './connection.js';
import type { Syntax } from './dialect.js';
import { marks } from './fragments.js';

// Positions that are kept in a column of the application's own table.
// Each CASE has conditions, since in its short form MySQL would compare large integers as doubles.

const idOf = (gate: Gate): string => gate.entity[0] as string;

function namesOf<Db extends Queryable>({ quote }: Syntax<Db>, { table, id, name }: Column): Column {
  return { table: table.split('.').map(quote).join('.'), id: quote(id), name: quote(name) };
}

/** The database decides which row an id means, since `7` and `007`, or a UUID in two cases, may be one. */
export async function readRows<Db extends Queryable>(
  db: Db,
  syntax: Syntax<Db>,
  column: Column,
  gates: readonly Gate[],
  suffix = '',
): Promise<Map<string, Position>> {
  const { table, id, name } = namesOf(syntax, column);
  const byRow = new Map<unknown, Position>();
  const found = new Map<string, Position>();
  let asked = gates;
  while (asked.length > 0) {
    const ids = asked.map(idOf);
    const matches = await db.query(
      `select case ${ids.map((_, index) => `when ${id} = ? then ${index}`).join(' ')} end as asked, cast(${id} as ${syntax.text}) as id,
         cast(${name} as ${syntax.text}) as value from ${table} business where ${id} in (${marks(ids.length)})
       order by business.${id}${suffix}`,
      [...ids, ...ids],
      ids.length === 1,
    );
    if (matches.length === 0) break;
    for (const row of matches) {
      const position = byRow.get(row.id) ?? { value: row.value as string | null, fingerprint: null };
      byRow.set(row.id, position);
      found.set((asked[Number(row.asked)] as Gate).id, position);
    }
    asked = asked.filter((gate) => !found.has(gate.id));
  }
  return found;
}

export async function lockRows<Db extends Queryable>(
  db: Db,
  syntax: Syntax<Db>,
  column: Column,
  gates: readonly Gate[],
): Promise<Map<string, Position>> {
  const found = await readRows(db, syntax, column, gates, syntax.forUpdate);
  const missing = gates.filter(({ id }) => !found.has(id));
  if (missing.length === 0 || !syntax.forUpdate) return found;
  await syntax.lockNames(db, missing.map((gate) => missingRowName(column, gate)).sort());
  // Whoever had a name before us may have made its row.
  return readRows(db, syntax, column, gates, syntax.forUpdate);
}

export async function writeRows<Db extends Queryable>(
  db: Db,
  syntax: Syntax<Db>,
  column: Column,
  changes: readonly RowChange[],
): Promise<boolean> {
  const { table, id, name } = namesOf(syntax, column);
  const gates = changes.map(({ gate }) => gate);
  const written = await db.query(
    `update ${table} set ${name} = case ${`when ${id} = ? then ? `.repeat(changes.length)}else ${name} end
     where ${id} in (${marks(changes.length)})${syntax.hasReturning ? ' returning 1' : ''}`,
    [...changes.flatMap(({ gate, value }) => [idOf(gate), value]), ...gates.map(idOf)],
    changes.length === 1,
  );
  // MySQL counts either the rows that it found or those that it changed, as the connection has it.
  const count = syntax.hasReturning
    ? written.length
    : (await readRows(db, syntax, column, gates, syntax.forUpdate)).size;
  return count >= changes.length;
}
