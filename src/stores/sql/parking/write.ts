import type { Digest } from '../../../core/digest.js';
import type { ConsumerName, ParkingChange, Standing } from '../../../core/parking.js';
import type { Chores } from '../database.js';
import type { Dialect } from '../dialect.js';
import type { Parameter, Queryable } from '../driver.js';
import { laneEnd, laneHead, marks, rows } from '../fragments.js';
import { toJsonBytes } from '../json-columns.js';

type Addition = Extract<ParkingChange, { kind: 'add' }>;

/**
 * Every change to the parked table takes one lock. Otherwise a message could be put behind one that is just being
 * removed, and neither transaction would see that it is now first and make it due.
 */
export const PARKING_WRITE = { access: 'write', lock: 'parking' } as const;

export function writeParked(
  database: Chores,
  name: ConsumerName,
  changes: readonly ParkingChange[],
): Promise<(string | undefined)[]> {
  const { dialect } = database;
  return database.chore(PARKING_WRITE, async (db) => {
    const parked = dialect.table('parked');
    const lanes = new Set<unknown>();
    const settled: string[] = [];
    const removed = changes.flatMap((change) => (change.kind === 'remove' ? [change.lease.id] : []));
    if (removed.length > 0) {
      const gone = await db.query(
        `delete from ${parked} where id in (${marks(removed.length)}) returning lane, record_id`,
        removed,
      );
      for (const row of gone) lanes.add(row.lane);
      settled.push(...gone.flatMap(({ record_id }) => (record_id === null ? [] : String(record_id))));
    }
    for (const change of changes) {
      if ('standing' in change) lanes.add(change.standing.lane);
      if (change.kind === 'update') {
        const { id, owner } = change.lease;
        const [row] = await db.query(`select lane from ${parked} where id = ? and owner = ?`, [id, owner]);
        if (row) await setStanding(db, dialect, id, change.standing);
        lanes.add(row?.lane);
      } else if (change.kind === 'wake') settled.push(change.record);
    }
    if (settled.length > 0) {
      // Their handler will not run again, so they need not run alone either.
      await db.query(
        `update ${parked} set due_at = ${dialect.now}, interruptions = 0
         where record_id in (${marks(settled.length)}) and lane is not null and owner is null and reason <> 'held'`,
        settled,
      );
    }
    const additions = changes.filter((change) => change.kind === 'add');
    const added = await add(db, dialect, name, additions);
    await promoteHeads(db, dialect, [...lanes]);
    return changes.map((change) => {
      if (change.kind === 'wake') return undefined;
      return change.kind === 'add' ? added.get(change.digest) : change.lease.id;
    });
  });
}

/** A held message that has become the first of its lane is due at once. */
export async function promoteHeads(db: Queryable, dialect: Dialect, touched: readonly unknown[]): Promise<void> {
  const lanes = touched.filter((lane) => typeof lane === 'string');
  if (lanes.length === 0) return;
  const parked = dialect.table('parked');
  await db.query(
    `update ${parked} set due_at = ${dialect.now} where reason = 'held' and due_at is null
     and id in (select ${laneHead(parked, 'id', 'touched.column1')} from (values ${rows(lanes.length, '(?)')}) touched)`,
    lanes,
  );
}

async function add(
  db: Queryable,
  dialect: Dialect,
  { application, consumer }: ConsumerName,
  additions: readonly Addition[],
): Promise<Map<Digest, string>> {
  const ids = new Map<Digest, string>();
  if (additions.length === 0) return ids;
  const parked = dialect.table('parked');
  const fresh = new Map<Digest, Addition>();
  for (const addition of additions) if (!fresh.has(addition.digest)) fresh.set(addition.digest, addition);

  const known = await db.query(
    `select id, digest, lane, reason from ${parked} where digest in (${marks(fresh.size)})`,
    [...fresh.keys()],
  );
  for (const row of known) {
    const { digest, standing } = fresh.get(String(row.digest)) as Addition;
    // A copy with a place in a lane keeps it. One without was judged by older code, and the new verdict stands.
    if (row.lane === null && row.reason !== 'discarded') {
      await setStanding(db, dialect, String(row.id), standing);
      ids.set(digest, String(row.id));
    }
    fresh.delete(digest);
  }
  if (fresh.size === 0) return ids;

  // The horizon at parking is kept: from here on the record is safe, so only that one can make the message too old.
  const horizon = `(select case when ? = 1 then coalesce(max(forgotten_until), 0) end from ${dialect.table('horizons')} where operation = ?)`;
  const inserted = await db.query(
    `insert into ${parked} (application, consumer, digest, envelope, body, size, parked_at, horizon, place,
       reason, detail, lane, attempts, interruptions, due_at, record_id, awaits, turn, gate)
     values ${rows(fresh.size, `(?, ?, ?, ?, ?, ?, ${dialect.now}, ${horizon}, ${laneEnd(parked)}, ?, ?, ?, ?, ?, ${dialect.now} + ?, ?, ?, ?, ?)`)}
     returning id, digest`,
    [...fresh.values()].flatMap(({ digest, message: { envelope, body }, standing }) => [
      ...[application, consumer, digest, toJsonBytes(envelope), body, body.byteLength],
      ...[standing.record ? 1 : 0, standing.record?.operation ?? 0],
      ...[standing.lane ?? null, standing.lane ?? null],
      ...standingParameters(standing),
    ]),
  );
  for (const row of inserted) ids.set(String(row.digest), String(row.id));
  return ids;
}

/** A message that had no lane joins its new one at the end. */
async function setStanding(db: Queryable, dialect: Dialect, id: string, standing: Standing): Promise<void> {
  const parked = dialect.table('parked');
  await db.query(
    `update ${parked} set owner = null, place = case when lane is null then ${laneEnd(parked)} else place end,
       reason = ?, detail = ?, lane = ?, attempts = ?, interruptions = ?, due_at = ${dialect.now} + ?,
       record_id = coalesce(?, record_id), awaits = ?, turn = coalesce(?, turn), gate = coalesce(?, gate) where id = ?`,
    [standing.lane ?? null, standing.lane ?? null, ...standingParameters(standing), id],
  );
}

function standingParameters(standing: Standing): Parameter[] {
  const { reason, detail, lane, attempts, interruptions, retryInMs, record, gate } = standing;
  return [
    ...[reason, toJsonBytes(detail), lane, attempts, interruptions, retryInMs, record?.id],
    ...[
      reason === 'early' ? gate?.id : null,
      gate?.rule.kind === 'sequence' ? gate.rule.number : null,
      gate && toJsonBytes(gate),
    ],
  ].map((value) => value ?? null);
}
