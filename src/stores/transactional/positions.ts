import type { Digest } from '../../core/digest.js';
import type { Gate, Position } from '../../core/guard.js';
import { readJson } from './json-columns.js';
import { type Row, type Tables, toDigest } from './tables.js';

/** Of a parked message. */
export const gateOf = (row: Row): Gate => readJson<Gate>(row.gate) as Gate;

/** Returns false if the position is in a column, and its row is missing. */
export async function raisePosition(tables: Tables, gate: Gate, value: string): Promise<boolean> {
  const { column, id } = gate;
  const isThere = (current: unknown = null): boolean => current !== null && BigInt(String(current)) >= BigInt(value);
  if (column)
    return (
      isThere((await tables.lockRows(column, [gate])).get(id)?.value) || tables.writeRows(column, [{ gate, value }])
    );
  await tables.ensure('positions', [{ id, value: null, origin: null, fingerprint: null }]);
  const [position] = await tables.find('positions', { id }, { columns: ['value'], lock: 'wait' });
  if (!isThere(position?.value)) await tables.update('positions', { id }, { value, fingerprint: null });
  return true;
}

/** Leaves out the gates whose table cannot be read. */
export async function readPositions(tables: Tables, gates: readonly Gate[]): Promise<Map<Digest, Position>> {
  const positions = new Map<Digest, Position>();
  const byPlace = new Map<string | undefined, Map<Digest, Gate>>();
  for (const gate of gates) {
    const place: string | undefined = JSON.stringify(gate.column);
    byPlace.set(place, (byPlace.get(place) ?? new Map()).set(gate.id, gate));
  }
  for (const together of byPlace.values()) {
    const asked = [...together.values()];
    const column = asked[0]?.column;
    const read = async (some: readonly Gate[]): Promise<boolean> => {
      const found = column
        ? await tables.tryRows(() => tables.readRows(column, some))
        : await readOwnPositions(tables, [...together.keys()]);
      if (found)
        for (const { id } of some) positions.set(id, { value: found.get(id)?.value ?? null, fingerprint: null });
      return found !== undefined;
    };
    // One id that its column cannot take fails the whole query.
    if (!(await read(asked))) for (const gate of asked) await read([gate]);
  }
  return positions;
}

/** Those in our own table. */
export async function readOwnPositions(
  tables: Tables,
  ids: readonly Digest[],
  lock?: 'wait',
): Promise<Map<Digest, Position>> {
  const selection = { columns: ['id', 'value', 'origin', 'fingerprint'], lock };
  const text = (column: unknown): string | null => (column === null ? null : String(column));
  return new Map(
    (await tables.find('positions', { id: { among: ids } }, selection)).map(({ id, value, origin, fingerprint }) => [
      toDigest(id),
      { value: text(value), first: text(origin), fingerprint: fingerprint ? toDigest(fingerprint) : null },
    ]),
  );
}
