import type { Store } from '../../core/store.js';
import { SIGHTING_KEEP_MS } from '../parked.js';
import type { Chores } from './database.js';
import { forgetOldCounts } from './oversight/counts.js';
import { PARKING_WRITE } from './parking/write.js';

/**
 * The records go and their operations' horizons rise in one transaction, so no claim sees one without the other.
 * Under the parking lock, a message is parked either before, and keeps its record, or after, and sees the horizon.
 */
export function prune(database: Chores, limit: number, from: number): ReturnType<Store['prune']> {
  return database.chore(PARKING_WRITE, async (tables) => {
    const horizons = new Map<number, number>();
    const done = { records: 0, reached: from };
    for (const row of await tables.forgetExpired(from, limit)) {
      done.records += Number(row.records);
      done.reached = Math.max(done.reached, Number(row.expires_at));
      const operation = Number(row.operation);
      horizons.set(operation, Math.max(horizons.get(operation) ?? 0, Number(row.created_at)));
    }
    for (const [operation, forgotten_until] of horizons) {
      await tables.ensure('horizons', [{ operation, forgotten_until }]);
      await tables.update('horizons', { operation, forgotten_until: { atMost: forgotten_until } }, { forgotten_until });
    }
    if (done.records === limit) return done;
    await tables.remove('sightings', { seen_at: { atMost: (await tables.now()) - SIGHTING_KEEP_MS } });
    await forgetOldCounts(tables);
    return done;
  });
}
