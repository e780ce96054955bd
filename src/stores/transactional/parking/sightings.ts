import type { Digest } from '../../../core/digest.js';
import type { Sightings } from '../../../core/parking.js';
import type { Chores } from '../database.js';
import { PARKING_WRITE } from './write.js';

export function sightings(database: Chores): Sightings {
  return {
    record: (_, seen, finished) =>
      database.chore(PARKING_WRITE, async (tables) => {
        await tables.remove('sightings', { digest: { among: finished } });
        if (seen.length === 0) return new Map();
        const asked = { digest: { among: seen } };
        const known = await tables.find('sightings', asked, { columns: ['digest', 'times'] });
        const counts = new Map<Digest, number | 'parked'>(
          known.map((row) => [String(row.digest), Number(row.times) + 1]),
        );
        const now = await tables.now();
        await tables.update(
          'sightings',
          { digest: { among: [...counts.keys()] } },
          { times: { plus: 1 }, seen_at: now },
        );
        const fresh = seen.filter((digest) => !counts.has(digest));
        await tables.insert(
          'sightings',
          fresh.map((digest) => ({ digest, times: 1, seen_at: now })),
        );
        for (const digest of fresh) counts.set(digest, 1);
        for (const row of await tables.find(
          'parked',
          { ...asked, interruptions: { above: 0 } },
          { columns: ['digest'] },
        )) {
          counts.set(String(row.digest), 'parked');
        }
        return counts;
      }),
  };
}
