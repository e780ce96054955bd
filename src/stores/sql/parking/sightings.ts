import type { Digest } from '../../../core/digest.js';
import type { Sightings } from '../../../core/parking.js';
import type { Chores } from '../database.js';
import { marks, rows } from '../fragments.js';
import { PARKING_WRITE } from './write.js';

export function sqlSightings(database: Chores): Sightings {
  const { dialect } = database;
  return {
    record: (_, seen, finished) =>
      database.chore(PARKING_WRITE, async (db) => {
        const sightings = dialect.table('sightings');
        const counts = new Map<Digest, number | 'parked'>();
        if (finished.length > 0) {
          await db.query(`delete from ${sightings} where digest in (${marks(finished.length)})`, finished);
        }
        if (seen.length === 0) return counts;
        const counted = await db.query(
          `insert into ${sightings} as known (digest, times, seen_at) values ${rows(seen.length, `(?, 1, ${dialect.now})`)}
           on conflict (digest) do update set times = known.times + 1, seen_at = excluded.seen_at returning digest, times`,
          seen,
        );
        for (const row of counted) counts.set(String(row.digest), Number(row.times));
        const parked = await db.query(
          `select digest from ${dialect.table('parked')} where interruptions > 0 and digest in (${marks(seen.length)})`,
          seen,
        );
        for (const row of parked) counts.set(String(row.digest), 'parked');
        return counts;
      }),
  };
}
