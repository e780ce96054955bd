import { randomUUID } from 'node:crypto';
import type { Digest } from '../../../core/digest.js';
import type {
  ConsumerName,
  Lease,
  LeasedMessage,
  LeaseRequest,
  ParkedDetail,
  ParkedQueue,
} from '../../../core/parking.js';
import { readEnvelope } from '../../parked.js';
import type { Chores } from '../database.js';
import type { Dialect } from '../dialect.js';
import type { Queryable, Row } from '../driver.js';
import { laneHead, marks, rows, toDigest } from '../fragments.js';
import { readJson } from '../json-columns.js';
import { PARKING_WRITE } from './write.js';

// A lease is a `due_at` in the near future with an `owner`: when the owner dies, the message is simply due again.

/** Takes the application and the consumer as parameters. */
function scheduled(dialect: Dialect, interrupted: boolean): string {
  const parked = dialect.table('parked');
  return `from ${parked} message where application = ? and consumer = ? and due_at is not null
    and interruptions ${interrupted ? '> 0' : '= 0'} and (lane is null or id = ${laneHead(parked, 'id', 'message.lane')})`;
}

export function nextDue(database: Chores, { application, consumer }: ConsumerName): ReturnType<ParkedQueue['nextDue']> {
  const { dialect } = database;
  const wait = (interrupted: boolean): string =>
    `(select due_at - ${dialect.now} ${scheduled(dialect, interrupted)} order by due_at limit 1)`;
  return database.chore({ access: 'read' }, async (db) => {
    const [row] = await db.query(`select ${wait(false)} as plain, ${wait(true)} as interrupted`, [
      ...[application, consumer],
      ...[application, consumer],
    ]);
    return { inMs: Number(row?.plain ?? Infinity), interruptedInMs: Number(row?.interrupted ?? Infinity) };
  });
}

export function laneHeads(database: Chores, lanes: readonly Digest[]): ReturnType<ParkedQueue['heads']> {
  return database.chore({ access: 'read' }, async (db) => {
    const found = await db.query(
      `select column1 as lane, ${laneHead(database.dialect.table('parked'), 'record_id', 'asked.column1')} as head
       from (values ${rows(lanes.length, '(?)')}) asked`,
      lanes,
    );
    const heads = new Map(found.map(({ lane, head }) => [lane, head === null ? undefined : toDigest(head)]));
    return lanes.map((lane) => heads.get(lane));
  });
}

export function leaseParked(database: Chores, name: ConsumerName, request: LeaseRequest): Promise<LeasedMessage[]> {
  const { dialect } = database;
  return database.chore(PARKING_WRITE, async (db) => {
    const ids: string[] = [];
    let bytes = 0;
    for (const row of await candidates(db, dialect, name, request)) {
      bytes += Number(row.size);
      if (ids.length > 0 && bytes > request.bytes) break;
      ids.push(String(row.id));
    }
    if (ids.length === 0) return [];
    const owner = randomUUID();
    const leased = await db.query(
      `update ${dialect.table('parked')} set owner = ?, due_at = ${dialect.now} + ?, interruptions = interruptions + 1
       where id in (${marks(ids.length)})
       returning id, lane, attempts, interruptions, horizon, parked_at, detail, envelope, body`,
      [owner, request.leaseMs, ...ids],
    );
    const byId = new Map(leased.map((row) => [String(row.id), row]));
    return ids.map((id) => toLeased(byId.get(id) as Row, owner));
  });
}

/** The due heads first, then their followers lane by lane, so that any prefix of the result is safe to run. */
async function candidates(db: Queryable, dialect: Dialect, name: ConsumerName, request: LeaseRequest): Promise<Row[]> {
  const heads = await db.query(
    `select id, lane, reason, size ${scheduled(dialect, request.interrupted)} and due_at <= ${dialect.now} order by due_at, turn, id limit ?`,
    [name.application, name.consumer, request.count],
  );
  // Behind a message that has failed before, followers would most likely be leased for nothing.
  const moving = heads.filter((head) => head.reason === 'held');
  const share = Math.floor((request.count - heads.length) / moving.length);
  const chosen = [...heads];
  for (const { lane } of share > 0 ? moving : []) {
    const followers = await db.query(
      `select id, reason, size, owner from ${dialect.table('parked')}
       where lane between ? and ? order by lane, place, id limit ? offset 1`,
      [String(lane), String(lane), share],
    );
    const end = followers.findIndex((row) => row.reason !== 'held' || row.owner !== null);
    chosen.push(...followers.slice(0, end < 0 ? undefined : end));
  }
  return chosen;
}

function toLeased(row: Row, owner: string): LeasedMessage {
  const envelope = readEnvelope(row.envelope);
  return {
    envelope,
    body: row.body as Buffer,
    lease: { id: String(row.id), owner },
    lane: row.lane === null ? undefined : String(row.lane),
    detail: readJson<ParkedDetail>(row.detail) ?? {},
    attempts: Number(row.attempts),
    interruptions: Number(row.interruptions) - 1,
    sentAt: doubtfulSince(row, envelope.timestamp?.getTime()),
  };
}

function doubtfulSince(row: Row, sentAt: number | undefined): number | undefined {
  // It had no key when it was parked, so a copy may have been applied and forgotten since.
  if (row.horizon === null) return sentAt ?? Number(row.parked_at);
  return sentAt !== undefined && sentAt <= Number(row.horizon) ? sentAt : undefined;
}

export async function renewLeases(database: Chores, leases: readonly Lease[], leaseMs: number): Promise<void> {
  const { dialect } = database;
  const owners = [...new Set(leases.map(({ owner }) => owner))];
  await database.chore(PARKING_WRITE, (db) =>
    db.query(
      `update ${dialect.table('parked')} set due_at = ${dialect.now} + ?
       where id in (${marks(leases.length)}) and owner in (${marks(owners.length)})`,
      [leaseMs, ...leases.map(({ id }) => id), ...owners],
    ),
  );
}
