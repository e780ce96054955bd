import { Batcher } from '../../../core/batcher.js';
import { BATCHING, type RunReply, type RunRequest, type Runs } from '../../../core/runs.js';
import { commitUnknown, storeUnavailable } from '../../../core/store-faults.js';
import { ALWAYS_FITS_BYTES } from '../../size-limit.js';
import type { Database } from '../database.js';
import { toDigest } from '../tables.js';
import { answerRuns, RUN_COLUMNS, toStoredRun } from './answer.js';

/** With two batches the client and the server both have work, and the rest of the pool is left to others. */
const LANES = 2;
const MOST_REQUESTS = 500;
const LOWEST_ID = '0'.repeat(32);
/** Well under a lease, so that a process that freezes with the lock does not cost the others theirs. */
const IDLE_MS = 2000;

const isReading = ({ kind }: RunRequest): boolean => kind === 'read';

export function batchedRuns<Tx>(database: Database<Tx, never>, capacity: number): Runs {
  const { backend } = database;

  function answer(requests: RunRequest[]): Promise<RunReply[]> {
    const { answerRuns: inOneTrip } = backend;
    if (inOneTrip)
      return database.onConnection({ access: 'write', isOneTrip: true, isForRuns: true }, (connection) =>
        inOneTrip(connection, requests),
      );
    if (requests.every(isReading)) return database.chore({ access: 'read' }, (tables) => answerRuns(tables, requests));
    const chore = { access: 'write', lock: 'runs', idleMs: IDLE_MS, isForRuns: true } as const;
    return database.onConnection(chore, (connection) => answerRuns(backend.tables(connection), requests));
  }

  async function send(requests: RunRequest[]): Promise<RunReply[]> {
    try {
      return await answer(requests);
    } catch (error) {
      if (backend.faultOf(error) !== 'contention') throw error;
      if (requests.every(isReading)) throw storeUnavailable(error);
      // A transaction has one of these keys claimed, or its run locked. That write is refused, which is to say only read.
      if (requests.length === 1)
        return send(requests.map(({ id, operation }) => ({ kind: 'read', id, operation, keepMs: null })));
      const half = requests.length >> 1;
      const first = await send(requests.slice(0, half));
      // A failure is the whole batch's, of which a part has now been written.
      return [...first, ...(await send(requests.slice(half)).catch((cause) => Promise.reject(commitUnknown(cause))))];
    }
  }

  const batcher = new Batcher<RunRequest, RunReply>({
    send,
    lanes: backend.answerRuns ? Math.min(LANES, capacity) : 1,
    mostItems: MOST_REQUESTS,
    ...BATCHING,
  });

  return {
    request(request) {
      // A unit of UTF-16 takes up to three bytes.
      if (BATCHING.bytesOf(request) * 3 <= ALWAYS_FITS_BYTES) return batcher.add(request);
      const bytes = 'progress' in request ? Buffer.byteLength(request.progress ?? '') : BATCHING.bytesOf(request);
      return database.requireRoom('A call with its input and values', bytes).then(() => batcher.add(request));
    },

    upcoming: (operation, limit) =>
      database.chore({ access: 'read' }, async (tables) => {
        const found = await tables.find(
          'runs',
          { operation, due_at: { not: null } },
          { columns: ['id', 'due_at'], orderBy: ['due_at'], limit },
        );
        const now = found.length > 0 ? await tables.now() : 0;
        return found.map((row) => ({ id: toDigest(row.id), inMs: Number(row.due_at) - now }));
      }),

    list: (after = LOWEST_ID, limit) =>
      database.chore({ access: 'read' }, async (tables) => {
        const found = await tables.find(
          'runs',
          { id: { above: after } },
          { columns: RUN_COLUMNS, orderBy: ['id'], limit },
        );
        return { runs: found.map(toStoredRun), now: await tables.now() };
      }),
  };
}
