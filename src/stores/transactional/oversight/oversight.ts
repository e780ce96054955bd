import { type Oversight, SPANS } from '../../../core/oversight.js';
import { isPlaceholder, type StoredResult } from '../../../core/values.js';
import type { Database } from '../database.js';
import { type Filter, numberOr, type Row, type Table, type Tables, toDigest } from '../tables.js';
import { readCounts, register, writeCounts } from './counts.js';

const READ = { access: 'read' } as const;
/** A process that freezes while it counts holds up the others' counting for no longer than this. */
const COUNTING = { access: 'write', idleMs: 2000 } as const;
const OVERDUE_SAMPLE = 500;

const isRecord = (row: Row | undefined): row is Row & { result: StoredResult } =>
  row !== undefined && !isPlaceholder(row.result as StoredResult);

export function oversight<Tx>(database: Database<Tx, never>): Oversight {
  return {
    applications: () =>
      database.chore(READ, async (tables) => [
        ...(await tables.find('counts', { span: SPANS.ever.ms }, { columns: ['application'] })).map(({ application }) =>
          String(application),
        ),
        ...(await applicationsIn(tables, 'parked')),
        ...(await applicationsIn(tables, 'outbox', { due_at: null })),
        ...(await applicationsIn(tables, 'producers')),
      ]),

    register: (application) => database.chore(COUNTING, (tables) => register(tables, application)),

    count: (application, byOperation) =>
      database.chore(COUNTING, (tables) => writeCounts(tables, application, byOperation)),

    counted: (application, span) =>
      database.chore(READ, async (tables) => ({
        now: await tables.now(),
        spans: await readCounts(tables, application, span),
      })),

    readRecord: (id) =>
      database.chore(READ, async (tables) => {
        const [row] = await tables.find('records', { id }, { columns: ['created_at', 'expires_at', 'result'] });
        if (!isRecord(row)) return undefined;
        return {
          createdAt: Number(row.created_at),
          expiresAt: numberOr(row.expires_at, undefined),
          result: row.result,
        };
      }),

    forgetRecord: (id) =>
      database.chore({ access: 'write' }, async (tables) => {
        // Locked, or the record of a copy that ran after somebody else's `forget` could go too.
        const [row] = await tables.find('records', { id }, { columns: ['result'], lock: 'wait' });
        if (!isRecord(row)) return false;
        await tables.remove('records', { id });
        return true;
      }),

    // From the newest, since the oldest are those that parked messages keep.
    isCleanupBehind: (byMs) =>
      database.chore(READ, async (tables) => {
        const overdue = await tables.find(
          'records',
          { expires_at: { atMost: (await tables.now()) - byMs } },
          { columns: ['id'], orderBy: ['expires_at'], isDescending: true, limit: OVERDUE_SAMPLE },
        );
        const among = overdue.map(({ id }) => toDigest(id));
        return (
          (await tables.summarize('parked', { record_id: { among } }, { by: ['record_id'] })).length < among.length
        );
      }),

    weakSettings: () => database.onConnection(READ, (connection) => database.backend.weakSettings(connection)),
  };
}

/** One lookup in an index for each, however many rows it has. */
async function applicationsIn(tables: Tables, table: Table, filter: Filter = {}, after = ''): Promise<string[]> {
  const selection = { columns: ['application'], orderBy: ['application'], limit: 1 };
  const [row] = await tables.find(table, { ...filter, application: { above: after } }, selection);
  if (!row) return [];
  const application = String(row.application);
  return [application, ...(await applicationsIn(tables, table, filter, application))];
}
