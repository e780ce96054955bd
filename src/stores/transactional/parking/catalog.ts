import type { Digest } from '../../../core/digest.js';
import type { Gate } from '../../../core/guard.js';
import type {
  ParkedCatalog,
  ParkedDetail,
  ParkedForKey,
  ParkedMessage,
  ParkedQuery,
  ParkReason,
} from '../../../core/parking.js';
import { describeParked, readEnvelope } from '../../parked.js';
import type { Chores } from '../database.js';
import { readJson, toJsonBytes } from '../json-columns.js';
import { raisePosition } from '../positions.js';
import { countRows, exactly, type Filter, numberOr, type Row, type Selection, type Tables } from '../tables.js';
import { listGaps } from './gaps.js';
import { findIds, readGroups } from './groups.js';
import { headIds, promoteHeads } from './lanes.js';
import { PARKING_WRITE } from './write.js';

const COLUMNS = ['id', 'consumer', 'reason', 'lane', 'attempts', 'parked_at', 'due_at', 'size', 'detail', 'envelope'];
const VISIBLE = { not: 'discarded' };

export function parkedCatalog(database: Chores): ParkedCatalog {
  return {
    list: (application, query) =>
      database.chore({ access: 'read' }, async (tables) => {
        // A page that is short for a message which has just gone would be taken for the last.
        const found: Row[] = [];
        for (let { after } = query; found.length < query.limit; ) {
          const limit = query.limit - found.length;
          const among = await findIds(tables, application, { ...query, after, limit });
          found.push(
            ...(await withHeads(tables, { id: { among } }, { columns: COLUMNS, orderBy: ['id'] })).filter((row) =>
              isListed(row, query),
            ),
          );
          if (among.length < limit) break;
          after = String(among.at(-1));
        }
        return found.map(toParked);
      }),

    show: (application, id) =>
      database.chore({ access: 'read' }, async (tables) => {
        const [row] = await withHeads(
          tables,
          { application, id: Number(id), reason: VISIBLE },
          { columns: [...COLUMNS, 'body'] },
        );
        return row && { ...toParked(row), body: row.body as Buffer };
      }),

    decide: (application, id, action) =>
      database.chore(PARKING_WRITE, async (tables) => {
        const columns = ['id', 'lane', 'owner', 'gate', 'due_at', 'reason', 'interruptions'];
        const [row] = await tables.find('parked', { application, id: Number(id), reason: VISIBLE }, { columns });
        if (!row) return 'missing';
        if (row.owner !== null && Number(row.due_at) > (await tables.now())) return 'running';
        await (action === 'discard' ? discard(tables, row) : retry(tables, row));
        return 'done';
      }),

    groups: (application) => database.chore({ access: 'read' }, (tables) => readGroups(tables, application)),

    forRecord: (_, record, limit) => database.chore({ access: 'read' }, (tables) => forRecord(tables, record, limit)),

    gaps: (application, after, limit) =>
      database.chore({ access: 'read' }, (tables) => listGaps(tables, application, Number(after), limit)),

    skipGap: (application, id) =>
      database.chore(PARKING_WRITE, async (tables) => {
        const [row] = await tables.find(
          'parked',
          { application, id: Number(id), reason: 'early' },
          { columns: ['gate'] },
        );
        const gate = row && readJson<Gate>(row.gate);
        if (gate?.rule.kind !== 'sequence') return 'missing';
        return (await raisePosition(tables, gate, gate.rule.previous)) ? 'done' : 'no-row';
      }),
  };
}

/** Its reason may have changed since its id was found. */
const isListed = (row: Row, { reason }: ParkedQuery): boolean =>
  reason ? row.reason === reason : row.reason !== VISIBLE.not;

async function withHeads(tables: Tables, filter: Filter, selection: Selection): Promise<Row[]> {
  const rows = await tables.find('parked', filter, selection);
  const heads = await headIds(
    tables,
    rows.map(({ lane }) => lane),
  );
  return rows.map((row) => ({ ...row, head: heads.get(row.lane) ?? null }));
}

async function forRecord(tables: Tables, record: Digest, limit: number): Promise<ParkedForKey> {
  // An order that no index has, or a planner may walk that index through all the other keys.
  const own = await withHeads(
    tables,
    { record_id: record },
    { columns: [...COLUMNS, 'place'], orderBy: ['place', 'id'], limit },
  );
  const behind: ParkedForKey['behind'] = { count: 0, first: [] };
  for (const first of own) {
    if (first.lane === null || own.find(({ lane }) => lane === first.lane) !== first) continue;
    const [lane, place] = [exactly(String(first.lane)), Number(first.place)];
    // Messages that were parked together share a place.
    for (const filter of [
      { lane, place, id: { above: Number(first.id) } },
      { lane, place: { above: place } },
    ]) {
      behind.count += await countRows(tables, 'parked', filter);
      const rows = await withHeads(tables, filter, { columns: COLUMNS, orderBy: ['lane', 'place', 'id'], limit });
      behind.first.push(...rows.slice(0, limit - behind.first.length).map(toParked));
    }
  }
  return { parked: own.map(toParked), behind };
}

/** Retrying a too-old message is the operator's word that it has not run. One that crashed still runs alone. */
async function retry(tables: Tables, { id, reason, interruptions }: Row): Promise<void> {
  const due = { owner: null, awaits: null, due_at: await tables.now(), attempts: 0 };
  const horizon = reason === 'too-old' ? -1 : undefined;
  await tables.update(
    'parked',
    { id: Number(id) },
    { ...due, interruptions: Math.min(1, Number(interruptions)), horizon },
  );
}

/** A message of a sequence leaves an empty row, to stand in for it when its turn comes, unless a copy is parked too. */
async function discard(tables: Tables, row: Row): Promise<void> {
  const id = Number(row.id);
  const gate = readJson<Gate>(row.gate);
  const copies = (): Promise<Row[]> =>
    tables.find('parked', { gate: row.gate as Buffer, id: { not: id } }, { columns: ['id'], limit: 1 });
  if (gate?.rule.kind !== 'sequence' || (await copies()).length > 0) await tables.remove('parked', { id });
  else {
    const nothing = toJsonBytes({});
    const unplaced = { lane: null, record_id: null, due_at: null, owner: null, interruptions: 0 };
    const emptied = { size: 0, body: nothing, envelope: nothing, detail: nothing };
    await tables.update('parked', { id }, { reason: 'discarded', awaits: gate.id, ...unplaced, ...emptied });
  }
  await promoteHeads(tables, [row.lane]);
}

function toParked(row: Row): ParkedMessage {
  return describeParked({
    id: String(row.id),
    consumer: String(row.consumer),
    reason: row.reason as ParkReason,
    head: row.head === null ? undefined : String(row.head),
    attempts: Number(row.attempts),
    parkedAt: Number(row.parked_at),
    dueAt: numberOr(row.due_at, undefined),
    size: Number(row.size),
    detail: readJson<ParkedDetail>(row.detail),
    envelope: readEnvelope(row.envelope),
  });
}
