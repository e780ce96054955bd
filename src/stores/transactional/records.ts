import type { Digest } from '../../core/digest.js';
import type { StoredRecord } from '../../core/store.js';
import { type Row, type Tables, toDigest } from './tables.js';

export function toRecords(rows: readonly Row[]): Map<Digest, StoredRecord> {
  return new Map(
    rows.map(({ id, fingerprint, result }) => [
      toDigest(id),
      { fingerprint: fingerprint === null ? null : toDigest(fingerprint), result: result as Buffer | null },
    ]),
  );
}

export async function findRecords(tables: Tables, ids: readonly Digest[]): Promise<Map<Digest, StoredRecord>> {
  return toRecords(await tables.find('records', { id: { among: ids } }, { columns: ['id', 'fingerprint', 'result'] }));
}

/** When the operation's newest forgotten record was made, or 0. */
export async function horizonOf(tables: Tables, operation: number): Promise<number> {
  const [row] = await tables.find('horizons', { operation }, { columns: ['forgotten_until'] });
  return Number(row?.forgotten_until ?? 0);
}
