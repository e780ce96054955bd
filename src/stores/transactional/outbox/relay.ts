import { randomUUID } from 'node:crypto';
import { digest, joinParts } from '../../../core/digest.js';
import type { Extras, RelayName, RelayReport, Unsent, UnsentQuery } from '../../../core/outbox.js';
import type { Chores } from '../database.js';
import { readJson, toJsonBytes } from '../json-columns.js';
import { type Changes, type Filter, idsOf, type Row, type Tables } from '../tables.js';

// A row is ready while its `due_at` is null. A refused one has the time of its next try, and one behind it has HELD.
export const HELD = Number.MAX_SAFE_INTEGER;

/**
 * Setting rows aside and releasing them take one lock, or a row could be set aside behind one that has just gone.
 * The server ends a frozen relay's transaction before its lead lapses, so that it cannot block its successor.
 */
export const OUTBOX_WRITE = { access: 'write', lock: 'outbox', idleMs: 2500 } as const;

/** By id, since a range could take in, and wait for, a row that an application's transaction has not committed yet. */
export async function updateRows(tables: Tables, filter: Filter, changes: Changes): Promise<void> {
  const ids = idsOf(await tables.find('outbox', filter, { columns: ['id'] }));
  await tables.update('outbox', { ...filter, id: { among: ids } }, changes);
}

export function lead(
  database: Chores,
  { application, topics = [], owner }: RelayName,
  leaseMs: number,
): Promise<string | undefined> {
  const id = digest(joinParts([application, ...topics]));
  return database.chore({ access: 'write', idleMs: OUTBOX_WRITE.idleMs }, async (tables) => {
    const now = await tables.now();
    const read = async (lock?: 'wait'): Promise<Row | undefined> =>
      (await tables.find('relays', { id }, { columns: ['owner', 'leads_until'], lock }))[0];
    const isAnothers = (row: Row | undefined): boolean =>
      row !== undefined && row.owner !== owner && Number(row.leads_until) > now;
    const known = await read();
    if (isAnothers(known)) return undefined;
    if (!known) await tables.ensure('relays', [{ id, application, owner, leads_until: 0 }]);
    if (isAnothers(await read('wait'))) return undefined;
    await tables.update('relays', { id }, { owner, leads_until: now + leaseMs });
    await updateRows(tables, { application, due_at: { atMost: now } }, { due_at: null });
    return producerOf(tables, application);
  });
}

async function producerOf(tables: Tables, application: string): Promise<string> {
  const [producer] = await tables.find('producers', { application }, { columns: ['id'] });
  if (producer) return String(producer.id);
  await tables.ensure('producers', [{ application, id: randomUUID() }]);
  return producerOf(tables, application);
}

export async function exchange(
  database: Chores,
  relay: RelayName,
  report: RelayReport,
  query: UnsentQuery | undefined,
): Promise<Unsent[]> {
  const hasNews = report.sent.length + report.refused.length + report.blocked.length > 0;
  if (!hasNews && !query) return [];
  return database.chore(hasNews ? OUTBOX_WRITE : { access: 'read' }, async (tables) => {
    for (const { row, error, retryInMs } of report.refused) {
      await tables.update(
        'outbox',
        { id: row },
        { attempts: { plus: 1 }, due_at: (await tables.now()) + retryInMs, error: toJsonBytes(error) },
      );
    }
    await removeRows(tables, report.sent);
    await setAside(tables, report.blocked);
    return query ? (await tables.readReady(relay, query)).map(toUnsent) : [];
  });
}

/** Those of the rows that are behind a refused one. */
async function setAside(tables: Tables, ids: readonly number[]): Promise<void> {
  const rows = await tables.find('outbox', { id: { among: ids }, due_at: null }, { columns: ['id', 'stream'] });
  const streams = [...new Set(rows.map(({ stream }) => String(stream)))];
  const heads = await tables.firsts('outbox', streams, { by: 'stream', orderBy: ['sequence'], column: 'id' });
  const asked = { id: { among: Array.from(heads.values(), Number) }, attempts: { above: 0 } };
  const refused = new Map(
    (await tables.find('outbox', asked, { columns: ['id', 'stream'] })).map(({ id, stream }) => [stream, id]),
  );
  const behind = rows.filter(({ id, stream }) => refused.has(stream) && refused.get(stream) !== id);
  await tables.update('outbox', { id: { among: idsOf(behind) } }, { due_at: HELD });
}

/** Needs the outbox lock. What was set aside behind a refused row is ready again. */
export async function removeRows(tables: Tables, ids: readonly number[]): Promise<void> {
  const id = { among: ids };
  const mended = await tables.find(
    'outbox',
    { id, attempts: { above: 0 }, stream: { not: null } },
    { columns: ['stream'] },
  );
  await tables.remove('outbox', { id });
  await updateRows(
    tables,
    { stream: { among: mended.map(({ stream }) => String(stream)) }, due_at: HELD },
    { due_at: null },
  );
}

function toUnsent(row: Row): Unsent {
  const place = row.stream !== null && {
    stream: row.stream as string,
    sequence: Number(row.sequence),
    previous: Number(row.previous),
    isPreviousUnsent: row.waits !== null,
  };
  const extras = readJson<Extras>(row.extras);
  return {
    row: Number(row.id),
    id: row.message_id as string,
    topic: String(row.topic),
    place: place || undefined,
    orderBy: extras?.orderBy,
    headers: extras?.headers,
    body: row.body as Buffer,
    createdAt: Number(row.created_at),
    attempts: Number(row.attempts),
  };
}
