import { digest, joinParts } from '../../core/digest.js';
import type { Column, Gate, Position } from '../../core/guard.js';
import type { Dialect } from './dialect.js';
import type { Queryable } from './driver.js';
import { marks, quoteName, rows } from './fragments.js';

// Positions that are kept in a column of the application's own table.

const tableOf = ({ table }: Column): string => table.split('.').map(quoteName).join('.');
const idOf = (gate: Gate): string => gate.entity[0] as string;

/**
 * The position of each gate whose row exists. The database decides which row an id means, since `7` and `007`, or a
 * UUID in two cases, may be one. Gates that mean the same row get the same object.
 */
export async function readRows(
  db: Queryable,
  column: Column,
  gates: readonly Gate[],
  suffix = '',
): Promise<Map<string, Position>> {
  const [id, name] = [quoteName(column.id), quoteName(column.name)];
  const byRow = new Map<unknown, Position>();
  const found = new Map<string, Position>();
  let asked = gates;
  while (asked.length > 0) {
    const ids = asked.map(idOf);
    const matches = await db.query(
      `select case ${id} ${ids.map((_, index) => `when ? then ${index}`).join(' ')} end as asked, cast(${id} as text) as id,
         cast(${name} as text) as value from ${tableOf(column)} business where ${id} in (${marks(ids.length)})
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

export async function lockRows(
  db: Queryable,
  dialect: Dialect,
  column: Column,
  gates: readonly Gate[],
): Promise<Map<string, Position>> {
  const found = await readRows(db, column, gates, dialect.forUpdate);
  const missing = gates.filter(({ id }) => !found.has(id));
  if (missing.length === 0 || !dialect.forUpdate) return found;
  // A row that does not exist cannot be locked, so its first writers take turns on its name, and look again.
  // The name is the id as its column's type would spell it.
  const typed = `coalesce((select ${quoteName(column.id)} from ${tableOf(column)} where false), ?)`;
  const ids = await db.query(
    `select lower(cast(column1 as text)) as id from (values ${rows(missing.length, `(${typed})`)}) asked`,
    missing.map(idOf),
  );
  await dialect.lockNames(
    db,
    ids.map(({ id }) => digest(joinParts([column.table, String(id)]))),
  );
  return readRows(db, column, gates, dialect.forUpdate);
}

/** Returns false if a row was missing. */
export async function writeRows(
  db: Queryable,
  column: Column,
  changes: readonly { gate: Gate; value: string }[],
): Promise<boolean> {
  const [id, name] = [quoteName(column.id), quoteName(column.name)];
  const written = await db.query(
    `update ${tableOf(column)} set ${name} = case ${id} ${'when ? then ? '.repeat(changes.length)}else ${name} end
     where ${id} in (${marks(changes.length)}) returning 1`,
    [...changes.flatMap(({ gate, value }) => [idOf(gate), value]), ...changes.map(({ gate }) => idOf(gate))],
    changes.length === 1,
  );
  return written.length >= changes.length;
}
