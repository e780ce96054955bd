import { randomUUID } from 'node:crypto';
import { digest } from '../../core/digest.js';
import type { Oversight } from '../../core/oversight.js';
import type {
  ConsumerName,
  LeasedMessage,
  ParkedGroup,
  ParkedMessage,
  Parking,
  ParkingChange,
  ParkReason,
  Standing,
} from '../../core/parking.js';
import { describeParked, largestAddition, readEnvelope, SIGHTING_KEEP_MS } from '../parked.js';
import { requireWithin, STRING_LIMIT } from '../size-limit.js';
import type { Client } from './clients.js';
import { untilOnDisk } from './disk.js';
import type { Inspector } from './inspector.js';
import type { Keys } from './keys.js';
import { parkingCommand, RECEIPT_MS } from './parking-script.js';

/** As the script returns it. */
interface Row {
  id: string;
  consumer: string;
  reason: ParkReason;
  lane?: string;
  head?: string;
  owner?: string;
  attempts: number;
  interruptions: number;
  parkedAt: number;
  dueAt?: number;
  vouchedAt?: number;
  size: number;
  detail: string;
  envelope: string;
  body?: string;
}

/** Lua's JSON writes an empty list as an object. */
const listOf = <T>(list: T[]): T[] => Object.values(list);

export function redisParking(client: Client, keys: Keys, inspector: Inspector, oversight: Oversight): Parking {
  /** If `leadsToAck` says that a delivery will be acknowledged on this result, it resolves only once that is on disk. */
  async function command<T>(
    application: string,
    name: string,
    request: object,
    leadsToAck?: (result: T) => boolean,
  ): Promise<T> {
    const { result, receipt } = await parkingCommand<T>(client, keys, application, name, request);
    if (inspector.durability === 'strict' && leadsToAck?.(result)) await untilOnDisk(client, receipt, RECEIPT_MS);
    return result;
  }

  const queueOf = ({ consumer }: ConsumerName): string => digest(consumer);
  const show = async (application: string, ids: string[]): Promise<Row[]> =>
    listOf(await command<Row[]>(application, 'show', { ids }));

  return {
    async check(application) {
      await inspector.checkAll();
      await command(application, 'write', { changes: [] }, () => true);
      // Its parked messages can only be found by its name.
      await oversight.register(application);
    },

    queue: {
      async write(name, changes) {
        requireWithin(STRING_LIMIT, 'A message to be parked', largestAddition(changes));
        const request = { consumer: name.consumer, queue: queueOf(name), changes: changes.map(toChange) };
        const leadsToAck = (): boolean => changes.some(({ kind }) => kind === 'add');
        const ids = await command<(string | false)[]>(name.application, 'write', request, leadsToAck);
        return listOf(ids).map((id) => id || undefined);
      },
      heads: async (application, lanes) =>
        listOf(await command<(string | false)[]>(application, 'heads', { lanes })).map((head) => head || undefined),
      async nextDue(name) {
        const due = await command<object>(name.application, 'nextDue', { queue: queueOf(name) });
        return { inMs: Infinity, interruptedInMs: Infinity, ...due };
      },
      async lease(name, request) {
        const owner = randomUUID();
        const ids = listOf(
          await command<string[]>(name.application, 'lease', { ...request, queue: queueOf(name), owner }),
        );
        const rows = ids.length > 0 ? await show(name.application, ids) : [];
        return rows.filter((row) => row.owner === owner).map(toLeased);
      },
      // Only a guard makes a message early, and guards need transactions.
      release: async () => false,
      renew: async ({ application }, leases, leaseMs) =>
        void (await command(application, 'renew', { leases, leaseMs })),
    },

    sightings: {
      async record({ application }, seen, finished) {
        const request = { seen, finished, keepMs: SIGHTING_KEEP_MS };
        const counts = await command<(number | 'parked')[]>(application, 'sight', request, (all) =>
          listOf(all).includes('parked'),
        );
        return new Map(seen.map((each, index) => [each, counts[index] as number | 'parked']));
      },
    },

    catalog: {
      async list(application, { consumer, reason, after = '0', limit }) {
        const request = { queue: consumer && queueOf({ application, consumer }), reason, after, limit };
        return listOf(await command<Row[]>(application, 'list', request)).map(toParked);
      },
      async show(application, id) {
        const [row] = await show(application, [id]);
        return row && { ...toParked(row), body: bodyOf(row) };
      },
      decide: (application, id, action) => command(application, 'decide', { id, action }),
      groups: async (application) =>
        listOf(await command<ParkedGroup[]>(application, 'groups', {})).map((group) => ({
          ...group,
          since: new Date(group.since),
        })),
      async forRecord(application, record, limit) {
        const { parked, behind, count } = await command<{ parked: Row[]; behind: Row[]; count: number }>(
          application,
          'forRecord',
          { record, limit },
        );
        return { parked: listOf(parked).map(toParked), behind: { count, first: listOf(behind).map(toParked) } };
      },
      gaps: async () => [],
      skipGap: async () => 'missing',
    },
  };
}

/** A user's text goes in as JSON inside JSON, since Lua's decoder refuses a lone surrogate. */
function toChange(change: ParkingChange): object {
  if (change.kind === 'wake') return change;
  if (change.kind === 'remove') return { kind: change.kind, id: change.lease.id };
  const standing = toStanding(change.standing);
  if (change.kind === 'update') return { kind: change.kind, ...change.lease, standing };
  const { envelope, body } = change.message;
  const contents = { envelope: JSON.stringify(envelope), body: Buffer.from(body).toString('base64') };
  return { kind: change.kind, digest: change.digest, size: body.byteLength, ...contents, standing };
}

function toStanding({ reason, lane, attempts, interruptions, retryInMs, record, detail }: Standing): object {
  return { reason, lane, attempts, interruptions, retryInMs, record: record?.id, detail: JSON.stringify(detail) };
}

const bodyOf = ({ body = '' }: Row): Buffer => Buffer.from(body, 'base64');

function toParked(row: Row): ParkedMessage {
  return describeParked({ ...row, detail: JSON.parse(row.detail), envelope: readEnvelope(row.envelope) });
}

function toLeased(row: Row): LeasedMessage {
  const envelope = readEnvelope(row.envelope);
  return {
    envelope,
    body: bodyOf(row),
    lease: { id: row.id, owner: String(row.owner) },
    lane: row.lane,
    detail: JSON.parse(row.detail),
    attempts: row.attempts,
    interruptions: row.interruptions - 1,
    // Its record can expire while it is parked, so one that has waited longer than `keep` is too old.
    sentAt: row.vouchedAt ?? Math.min(row.parkedAt, envelope.timestamp?.getTime() ?? Infinity),
  };
}
