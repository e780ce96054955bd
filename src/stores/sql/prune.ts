import type { Store } from '../../core/store.js';
import { SIGHTING_KEEP_MS } from '../parked.js';
import type { Chores } from './database.js';
import { rows } from './fragments.js';
import { PARKING_WRITE } from './parking/write.js';

/**
 * The records go and their operations' horizons rise in one transaction, so no claim sees one without the other.
 * Under the parking lock, a message is parked either before, and keeps its record, or after, and sees the horizon.
 */
export function prune(database: Chores, limit: number, from: number): ReturnType<Store['prune']> {
  const { dialect } = database;
  return database.chore(PARKING_WRITE, async (db) => {
    const forgotten = await db.query(dialect.forgetExpired(), [from, limit]);
    const horizons = new Map<number, number>();
    const done = { records: 0, reached: from };
    for (const row of forgotten) {
      done.records += Number(row.records);
      done.reached = Math.max(done.reached, Number(row.expires_at));
      const operation = Number(row.operation);
      horizons.set(operation, Math.max(horizons.get(operation) ?? 0, Number(row.created_at)));
    }
    if (horizons.size > 0) {
      await db.query(
        `insert into ${dialect.table('horizons')} as known (operation, forgotten_until) values ${rows(horizons.size, '(?, ?)')}
         on conflict (operation) do update set forgotten_until = excluded.forgotten_until
         where known.forgotten_until < excluded.forgotten_until`,
        [...horizons].flat(),
      );
    }
    if (done.records < limit) {
      await db.query(`delete from ${dialect.table('sightings')} where seen_at < ${dialect.now} - ${SIGHTING_KEEP_MS}`);
    }
    return done;
  });
}
