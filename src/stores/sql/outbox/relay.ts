import { randomUUID } from 'node:crypto';
import { digest, joinParts } from '../../../core/digest.js';
import type { Extras, RelayName, RelayReport, Unsent, UnsentQuery } from '../../../core/outbox.js';
import type { Chores } from '../database.js';
import type { Dialect } from '../dialect.js';
import type { Queryable, Row } from '../driver.js';
import { marks } from '../fragments.js';
import { readJson, toJsonBytes } from '../json-columns.js';

// A row is ready while its `due_at` is null. A refused one has the time of its next try, and one behind it has HELD.
export const HELD = Number.MAX_SAFE_INTEGER;

/**
 * Setting rows aside and releasing them take one lock, or a row could be set aside behind one that has just gone.
 * The server ends a frozen relay's transaction before its lead lapses, so that it cannot block its successor.
 */
export const OUTBOX_WRITE = { access: 'write', lock: 'outbox', idleMs: 2500 } as const;

export function lead(database: Chores, relay: RelayName, leaseMs: number): Promise<string | undefined> {
  const { dialect } = database;
  const { application, topics = [], owner } = relay;
  return database.chore({ access: 'write', idleMs: OUTBOX_WRITE.idleMs }, async (db) => {
    const leading = await db.query(
      `insert into ${dialect.table('relays')} as known (id, application, owner, leads_until) values (?, ?, ?, ${dialect.now} + ?)
       on conflict (id) do update set owner = excluded.owner, leads_until = excluded.leads_until
       where known.owner = excluded.owner or known.leads_until <= ${dialect.now} returning 1`,
      [digest(joinParts([application, ...topics])), application, owner, leaseMs],
    );
    if (leading.length === 0) return undefined;
    await db.query(
      `update ${dialect.table('outbox')} set due_at = null where application = ? and due_at <= ${dialect.now}`,
      [application],
    );
    const producers = dialect.table('producers');
    await db.query(`insert into ${producers} (application, id) values (?, ?) on conflict do nothing`, [
      application,
      randomUUID(),
    ]);
    const [producer] = await db.query(`select id from ${producers} where application = ?`, [application]);
    return String(producer?.id);
  });
}

export async function exchange(
  database: Chores,
  relay: RelayName,
  report: RelayReport,
  query: UnsentQuery | undefined,
): Promise<Unsent[]> {
  const { dialect } = database;
  const hasNews = report.sent.length + report.refused.length + report.blocked.length > 0;
  if (!hasNews && !query) return [];
  return database.chore(hasNews ? OUTBOX_WRITE : { access: 'read' }, async (db) => {
    await writeReport(db, dialect, report);
    return query ? readReady(db, dialect, relay, query) : [];
  });
}

async function writeReport(db: Queryable, dialect: Dialect, { sent, refused, blocked }: RelayReport): Promise<void> {
  const outbox = dialect.table('outbox');
  for (const { row, error, retryInMs } of refused) {
    await db.query(
      `update ${outbox} set attempts = attempts + 1, due_at = ${dialect.now} + ?, error = ? where id = ?`,
      [retryInMs, toJsonBytes(error), row],
    );
  }
  if (sent.length > 0) await removeRows(db, dialect, sent);
  if (blocked.length === 0) return;
  await db.query(
    `update ${outbox} as follower set due_at = ${HELD} where id ${dialect.amongIntegers} and due_at is null
     and (select attempts from ${outbox} head where head.stream between follower.stream and follower.stream
          and head.sequence < follower.sequence order by head.stream, head.sequence limit 1) > 0`,
    [dialect.integers(blocked)],
  );
}

/** Needs the outbox lock. What was set aside behind a refused row is ready again. */
export async function removeRows(db: Queryable, dialect: Dialect, ids: readonly number[]): Promise<void> {
  const outbox = dialect.table('outbox');
  const among = [dialect.integers(ids)];
  const mended = await db.query(
    `select stream from ${outbox} where attempts > 0 and stream is not null and id ${dialect.amongIntegers}`,
    among,
  );
  await db.query(`delete from ${outbox} where id ${dialect.amongIntegers}`, among);
  if (mended.length === 0) return;
  await db.query(
    `update ${outbox} set due_at = null where stream in (${marks(mended.length)}) and due_at = ${HELD}`,
    mended.map(({ stream }) => String(stream)),
  );
}

async function readReady(
  db: Queryable,
  dialect: Dialect,
  { application, topics = [] }: RelayName,
  query: UnsentQuery,
): Promise<Unsent[]> {
  const outbox = dialect.table('outbox');
  const rows = await db.query(
    `select id, message_id, topic, stream, sequence, previous, extras, body, created_at, attempts,
       (select 1 from ${outbox} earlier where earlier.stream = ready.stream and earlier.sequence = ready.previous limit 1) as waits
     from (
       select *, sum(length(body)) over (order by id rows unbounded preceding) - length(body) as bytes_before from (
         select * from ${outbox} where application = ? and due_at is null and id > ?
         ${topics.length > 0 ? `and topic in (${marks(topics.length)})` : ''} order by id limit ?
       ) page
     ) ready where bytes_before < ? order by id`,
    [application, query.afterRow, ...topics, query.count, query.bytes],
  );
  return rows.map(toUnsent);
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
    topic: row.topic as string,
    place: place || undefined,
    orderBy: extras?.orderBy,
    headers: extras?.headers,
    body: row.body as Buffer,
    createdAt: Number(row.created_at),
    attempts: Number(row.attempts),
  };
}
