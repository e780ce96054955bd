import type { Findings, Opening, StoredRecord } from '../../core/store.js';
import { NO_FINDINGS } from './backend.js';
import { headRecordIds } from './parking/lanes.js';
import { readOwnPositions } from './positions.js';
import { horizonOf } from './records.js';
import type { Tables } from './tables.js';

// What a transaction reads first, a statement at a time. PostgreSQL does the same in its functions, in one round trip.

/** For after the claims. A position that does not exist yet is made, empty, so that its first writers have a row to wait on. */
export async function readFindings(
  tables: Tables,
  opening: Opening,
  records: ReadonlyMap<string, StoredRecord>,
): Promise<Findings> {
  if (opening.lanes.length + opening.entities.length === 0 && !opening.wantsHorizon) return { ...NO_FINDINGS, records };
  await tables.ensure(
    'positions',
    opening.entities.toSorted().map((id) => ({ id, value: null })),
  );
  return {
    records,
    positions: await readOwnPositions(tables, opening.entities, 'wait'),
    laneHeads: await headRecordIds(tables, opening.lanes),
    horizon:
      opening.wantsHorizon && records.size < opening.claims.length ? await horizonOf(tables, opening.operation) : 0,
  };
}
