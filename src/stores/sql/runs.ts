import { Batcher } from '../../core/batcher.js';
import { BATCHING, type RunReply, type RunRequest, type Runs, type StoredRun } from '../../core/runs.js';
import type { Chores } from './database.js';
import type { Row } from './driver.js';
import { toDigest } from './fragments.js';

/** With two batches the client and the server both have work, and the rest of the pool is left to others. */
const LANES = 2;
const MOST_REQUESTS = 500;
const LOWEST_ID = '0'.repeat(32);

export function sqlRuns(database: Chores, capacity: number): Runs {
  const { dialect } = database;
  const batcher = new Batcher<RunRequest, RunReply>({
    send(requests) {
      const access = requests.every(({ kind }) => kind === 'read') ? 'read' : 'write';
      return database.chore({ access, isOneTrip: dialect.answersInOneTrip }, (db) => dialect.answerRuns(db, requests));
    },
    lanes: Math.min(LANES, capacity),
    mostItems: MOST_REQUESTS,
    ...BATCHING,
  });

  return {
    request: (request) => batcher.add(request),

    upcoming: (operation, limit) =>
      database.chore({ access: 'read' }, async (db) => {
        const found = await db.query(
          `select id, due_at - ${dialect.now} as due_in from ${dialect.table('runs')}
           where operation = ? and due_at is not null order by due_at limit ?`,
          [operation, limit],
        );
        return found.map((row) => ({ id: toDigest(row.id), inMs: Number(row.due_in) }));
      }),

    list: (after = LOWEST_ID, limit) =>
      database.chore({ access: 'read' }, async (db) => {
        const found = await db.query(
          `select *, ${dialect.now} as now from ${dialect.table('runs')} where id > ? order by id limit ?`,
          [after, limit],
        );
        return { runs: found.map(toStoredRun), now: Number(found[0]?.now ?? 0) };
      }),
  };
}

export function toStoredRun(row: Row): StoredRun {
  return {
    id: toDigest(row.id),
    stamp: String(row.stamp),
    progress: String(row.progress),
    startedAt: Number(row.started_at),
    leasedUntil: Number(row.leased_until),
    dueAt: row.due_at === null ? null : Number(row.due_at),
  };
}
