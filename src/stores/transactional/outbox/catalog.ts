import type { ErrorSummary } from '../../../core/errors.js';
import type { Extras, OutboxCatalog, OutboxMessage } from '../../../core/outbox.js';
import type { Chores } from '../database.js';
import { readJson } from '../json-columns.js';
import { countRows, type Filter, numberOr, type Row, type Tables } from '../tables.js';
import { HELD, OUTBOX_WRITE, removeRows, updateRows } from './relay.js';

const COLUMNS = [
  'id',
  'message_id',
  'topic',
  'sequence',
  'extras',
  'created_at',
  'attempts',
  'due_at',
  'error',
  'size',
];

/** Only the first of a stream is ever sent and refused, so none that is held has attempts. */
const IN_STATE: Record<OutboxMessage['state'], Filter> = {
  waiting: { attempts: 0, due_at: null },
  failing: { attempts: { above: 0 } },
  held: { due_at: HELD },
};

export function outboxCatalog(database: Chores): OutboxCatalog {
  const select = (filter: Filter, columns: string[], limit: number): Promise<Row[]> =>
    database.chore({ access: 'read' }, (tables) => tables.find('outbox', filter, { columns, orderBy: ['id'], limit }));

  return {
    census: (application) =>
      database.chore({ access: 'read' }, async (tables) => {
        const summarize = async (due_at: Filter[string]) =>
          (await tables.summarize('outbox', { application, due_at }, { least: 'created_at' }))[0];
        const [ready, setAside] = [await summarize(null), await summarize({ not: null })];
        const inState = (state: OutboxMessage['state']): Promise<number> =>
          countRows(tables, 'outbox', { application, ...IN_STATE[state] });
        const [failing, held, now] = [await inState('failing'), await inState('held'), await tables.now()];
        return {
          waiting: Math.max(0, (ready?.count ?? 0) + (setAside?.count ?? 0) - failing - held),
          failing,
          held,
          lagMs: now - Math.min(now, ready?.least ?? now, setAside?.least ?? now),
          relays: await countLeaders(tables, application),
        };
      }),

    async list(application, { topic, state, after = '0', limit }) {
      const filter = state && (IN_STATE[state] ?? { due_at: { among: [] } });
      return (await select({ application, topic, ...filter, id: { above: Number(after) } }, COLUMNS, limit)).map(
        toMessage,
      );
    },

    async show(application, id) {
      const [row] = await select({ application, id: Number(id) }, [...COLUMNS, 'body'], 1);
      return row && { ...toMessage(row), body: row.body as Buffer };
    },

    decide: (application, given, action) =>
      database.chore(OUTBOX_WRITE, async (tables) => {
        const id = Number(given);
        const [row] = await tables.find(
          'outbox',
          { application, id },
          { columns: ['stream', 'sequence', 'previous', 'due_at'] },
        );
        if (!row) return 'missing';
        if (action === 'retry') {
          await tables.update('outbox', { id, due_at: { not: HELD } }, { due_at: null });
          return 'done';
        }
        // A relay may have any ready message in hand, and would send it all the same.
        if (row.due_at === null && (await countLeaders(tables, application)) > 0) return 'running';
        if (row.stream !== null)
          await bridgeGap(tables, String(row.stream), Number(row.sequence), Number(row.previous));
        await removeRows(tables, [id]);
        return 'done';
      }),
  };
}

async function countLeaders(tables: Tables, application: string): Promise<number> {
  return countRows(tables, 'relays', { application, leads_until: { above: await tables.now() } });
}

/** Has the next message of the stream name the one before the discarded, so that no consumer waits for that. */
async function bridgeGap(tables: Tables, stream: string, sequence: number, previous: number): Promise<void> {
  // With the stream locked, every message that has been numbered can be seen.
  await tables.find('streams', { id: stream }, { columns: ['id'], lock: 'wait' });
  await tables.update('streams', { id: stream, kept: sequence }, { kept: previous });
  await updateRows(tables, { stream, sequence: { above: sequence }, previous: sequence }, { previous });
}

function toMessage(row: Row): OutboxMessage {
  const state = Number(row.due_at) === HELD ? 'held' : Number(row.attempts) > 0 ? 'failing' : 'waiting';
  return {
    id: String(row.id),
    messageId: String(row.message_id),
    topic: String(row.topic),
    ...readJson<Extras>(row.extras),
    sequence: numberOr(row.sequence, undefined),
    state,
    attempts: Number(row.attempts),
    error: readJson<ErrorSummary>(row.error),
    createdAt: new Date(Number(row.created_at)),
    retryAt: state === 'failing' && row.due_at !== null ? new Date(Number(row.due_at)) : undefined,
    bytes: Number(row.size),
  };
}
