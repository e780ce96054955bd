import type { Digest } from '../../../core/digest.js';
import type { ConsumerName, ParkingChange, Standing } from '../../../core/parking.js';
import { largestAddition } from '../../parked.js';
import type { Chores } from '../database.js';
import { toJsonBytes } from '../json-columns.js';
import { horizonOf } from '../records.js';
import { type Row, type Tables, toDigest, type Value } from '../tables.js';
import { laneEnds, promoteHeads } from './lanes.js';

type Addition = Extract<ParkingChange, { kind: 'add' }>;

/**
 * Every change to the parked table takes one lock. Otherwise a message could be put behind one that is just being
 * removed, and neither transaction would see that it is now first and make it due.
 */
export const PARKING_WRITE = { access: 'write', lock: 'parking' } as const;

export async function writeParked(
  database: Chores,
  name: ConsumerName,
  changes: readonly ParkingChange[],
): Promise<(string | undefined)[]> {
  await database.requireRoom('A message to be parked', largestAddition(changes));
  return database.chore(PARKING_WRITE, async (tables) => {
    const leased = changes.flatMap((change) => ('lease' in change ? Number(change.lease.id) : []));
    const found = await tables.find(
      'parked',
      { id: { among: leased } },
      { columns: ['id', 'lane', 'record_id', 'owner'] },
    );
    const rows = new Map(found.map((row) => [String(row.id), row]));
    const lanes = found.map(({ lane }) => lane);
    const settled: Digest[] = [];
    const removed = changes.flatMap((change) => (change.kind === 'remove' ? Number(change.lease.id) : []));
    await tables.remove('parked', { id: { among: removed } });
    for (const change of changes) {
      const row = 'lease' in change ? rows.get(change.lease.id) : undefined;
      if ('standing' in change) lanes.push(change.standing.lane);
      if (change.kind === 'wake') settled.push(change.record);
      if (change.kind === 'remove' && row?.record_id) settled.push(toDigest(row.record_id));
      if (change.kind === 'update' && row?.owner === change.lease.owner)
        await setStanding(tables, row, change.standing);
    }
    if (settled.length > 0) {
      // Their handler will not run again, so they need not run alone either.
      const copies = { record_id: { among: settled }, lane: { not: null }, owner: null, reason: { not: 'held' } };
      await tables.update('parked', copies, { due_at: await tables.now(), interruptions: 0 });
    }
    const added = await add(
      tables,
      name,
      changes.filter((change) => change.kind === 'add'),
    );
    await promoteHeads(tables, lanes);
    return changes.map((change) => {
      if (change.kind === 'wake') return undefined;
      return change.kind === 'add' ? added.get(change.digest) : change.lease.id;
    });
  });
}

async function add(tables: Tables, name: ConsumerName, additions: readonly Addition[]): Promise<Map<Digest, string>> {
  const ids = new Map<Digest, string>();
  const fresh = new Map<Digest, Addition>();
  for (const addition of additions) if (!fresh.has(addition.digest)) fresh.set(addition.digest, addition);
  const find = (): Promise<Row[]> =>
    tables.find('parked', { digest: { among: [...fresh.keys()] } }, { columns: ['id', 'digest', 'lane', 'reason'] });

  for (const row of await find()) {
    const { digest, standing } = fresh.get(String(row.digest)) as Addition;
    // A copy with a place in a lane keeps it. One without was judged by older code, and the new verdict stands.
    if (row.lane === null && row.reason !== 'discarded') {
      await setStanding(tables, row, standing);
      ids.set(digest, String(row.id));
    }
    fresh.delete(digest);
  }
  if (fresh.size === 0) return ids;

  const standings = Array.from(fresh.values(), ({ standing }) => standing);
  // The horizon at parking is kept: from here on the record is safe, so only that one can make the message too old.
  const horizons = new Map<number | undefined, number>();
  for (const operation of new Set(standings.flatMap(({ record }) => record?.operation ?? []))) {
    horizons.set(operation, await horizonOf(tables, operation));
  }
  const endOf = await laneEnds(
    tables,
    standings.map(({ lane }) => lane),
  );
  const now = await tables.now();
  await tables.insert(
    'parked',
    Array.from(fresh.values(), ({ digest, message: { envelope, body }, standing }) => ({
      application: name.application,
      consumer: name.consumer,
      digest,
      envelope: toJsonBytes(envelope),
      body,
      size: body.byteLength,
      parked_at: now,
      horizon: horizons.get(standing.record?.operation) ?? null,
      place: endOf(standing.lane),
      record_id: null,
      turn: null,
      gate: null,
      ...standingColumns(standing, now),
    })),
  );
  for (const row of await find()) ids.set(String(row.digest), String(row.id));
  return ids;
}

/** A message that had no lane joins its new one at the end. */
async function setStanding(tables: Tables, row: Row, standing: Standing): Promise<void> {
  const place = row.lane === null ? (await laneEnds(tables, [standing.lane]))(standing.lane) : undefined;
  await tables.update('parked', { id: Number(row.id) }, { place, ...standingColumns(standing, await tables.now()) });
}

/** A record or a gate that is not known now is left as it was. */
function standingColumns(standing: Standing, now: number): Record<string, Value> {
  const { reason, detail, lane, attempts, interruptions, retryInMs, record, gate } = standing;
  return {
    reason,
    detail: toJsonBytes(detail),
    lane: lane ?? null,
    owner: null,
    attempts,
    interruptions,
    due_at: retryInMs === undefined ? null : now + retryInMs,
    awaits: (reason === 'early' && gate?.id) || null,
    ...(record && { record_id: record.id }),
    ...(gate && { gate: toJsonBytes(gate) }),
    ...(gate?.rule.kind === 'sequence' && { turn: BigInt(gate.rule.number) }),
  };
}
