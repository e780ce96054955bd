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
import { readJson } from '../json-columns.js';
import { exactly, type Row, type Tables } from '../tables.js';
import { headIds, headRecordIds } from './lanes.js';
import { PARKING_WRITE } from './write.js';

// A lease is a `due_at` in the near future with an `owner`: when the owner dies, the message is simply due again.

const LEASED_COLUMNS = [
  'id',
  'lane',
  'attempts',
  'interruptions',
  'horizon',
  'parked_at',
  'detail',
  'envelope',
  'body',
];

/** The soonest `count` messages that have a time and are not behind another. Few that have a time are. */
async function scheduled(
  tables: Tables,
  name: ConsumerName,
  { interrupted, count }: Pick<LeaseRequest, 'interrupted' | 'count'>,
  until?: number,
): Promise<Row[]> {
  const filter = {
    ...name,
    due_at: until === undefined ? { not: null } : { atMost: until },
    interruptions: interrupted ? { above: 0 } : 0,
  };
  for (let limit = count + 8; ; limit *= 8) {
    const rows = await tables.find('parked', filter, {
      columns: ['id', 'lane', 'reason', 'size', 'due_at'],
      orderBy: ['due_at', 'turn', 'id'],
      limit,
    });
    const heads = await headIds(
      tables,
      rows.map(({ lane }) => lane),
    );
    const free = rows.filter(({ id, lane }) => lane === null || heads.get(lane) === Number(id));
    if (free.length >= count || rows.length < limit) return free.slice(0, count);
  }
}

export function nextDue(database: Chores, name: ConsumerName): ReturnType<ParkedQueue['nextDue']> {
  return database.chore({ access: 'read' }, async (tables) => {
    async function wait(interrupted: boolean): Promise<number> {
      const [next] = await scheduled(tables, name, { interrupted, count: 1 });
      return next ? Number(next.due_at) - (await tables.now()) : Infinity;
    }
    return { inMs: await wait(false), interruptedInMs: await wait(true) };
  });
}

export async function headRecords(database: Chores, lanes: readonly Digest[]): ReturnType<ParkedQueue['heads']> {
  const heads = await database.chore({ access: 'read' }, (tables) => headRecordIds(tables, lanes));
  return lanes.map((lane) => heads.get(lane));
}

export function leaseParked(database: Chores, name: ConsumerName, request: LeaseRequest): Promise<LeasedMessage[]> {
  return database.chore(PARKING_WRITE, async (tables) => {
    const ids: number[] = [];
    let bytes = 0;
    for (const row of await candidates(tables, name, request)) {
      bytes += Number(row.size);
      if (ids.length > 0 && bytes > request.bytes) break;
      ids.push(Number(row.id));
    }
    const owner = randomUUID();
    const chosen = { id: { among: ids } };
    await tables.update('parked', chosen, {
      owner,
      due_at: (await tables.now()) + request.leaseMs,
      interruptions: { plus: 1 },
    });
    const byId = new Map(
      (await tables.find('parked', chosen, { columns: LEASED_COLUMNS })).map((row) => [Number(row.id), row]),
    );
    return ids.map((id) => toLeased(byId.get(id) as Row, owner));
  });
}

/** The due heads first, then their followers lane by lane, so that any prefix of the result is safe to run. */
async function candidates(tables: Tables, name: ConsumerName, request: LeaseRequest): Promise<Row[]> {
  const heads = await scheduled(tables, name, request, await tables.now());
  // Behind a message that has failed before, followers would most likely be leased for nothing.
  const moving = heads.filter((head) => head.reason === 'held').map(({ lane }) => String(lane));
  const share = Math.floor((request.count - heads.length) / moving.length);
  const chosen = [...heads];
  for (const lane of share > 0 ? moving : []) {
    const selection = {
      columns: ['id', 'reason', 'size', 'owner'],
      orderBy: ['lane', 'place', 'id'],
      limit: share + 1,
    };
    const [, ...followers] = await tables.find('parked', { lane: exactly(lane) }, selection);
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

export function renewLeases(database: Chores, leases: readonly Lease[], leaseMs: number): Promise<void> {
  const filter = {
    id: { among: leases.map(({ id }) => Number(id)) },
    owner: { among: [...new Set(leases.map(({ owner }) => owner))] },
  };
  return database.chore(PARKING_WRITE, async (tables) =>
    tables.update('parked', filter, { due_at: (await tables.now()) + leaseMs }),
  );
}
