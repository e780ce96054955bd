import type { ErrorSummary } from '../../../core/errors.js';
import type { Extras, OutboxCatalog, OutboxMessage } from '../../../core/outbox.js';
import type { Chores } from '../database.js';
import type { Dialect } from '../dialect.js';
import type { Parameter, Queryable, Row } from '../driver.js';
import { readJson } from '../json-columns.js';
import { HELD, OUTBOX_WRITE, removeRows } from './relay.js';

const STATE = `case when due_at = ${HELD} then 'held' when attempts > 0 then 'failing' else 'waiting' end`;

export function sqlOutboxCatalog(database: Chores): OutboxCatalog {
  const { dialect } = database;
  const select = (extraColumns: string, filter: string, parameters: Parameter[]): Promise<Row[]> =>
    database.chore({ access: 'read' }, (db) =>
      db.query(
        `select id, message_id, topic, sequence, extras, created_at, attempts, due_at, error, length(body) as size,
           ${STATE} as state${extraColumns} from ${dialect.table('outbox')} where application = ? and ${filter}`,
        parameters,
      ),
    );

  return {
    async list(application, { topic, state, after = '0', limit }) {
      const filter = `${topic ? 'topic = ? and ' : ''}${state ? `${STATE} = ? and ` : ''}id > ? order by id limit ?`;
      const given = [topic, state].filter((value) => value !== undefined);
      return (await select('', filter, [application, ...given, after, limit])).map(toMessage);
    },

    async show(application, id) {
      const [row] = await select(', body', 'id = ?', [application, id]);
      return row && { ...toMessage(row), body: row.body as Buffer };
    },

    decide: (application, id, action) =>
      database.chore(OUTBOX_WRITE, async (db) => {
        const outbox = dialect.table('outbox');
        const [row] = await db.query(
          `select stream, sequence, previous, due_at from ${outbox} where application = ? and id = ?`,
          [application, id],
        );
        if (!row) return 'missing';
        if (action === 'retry') {
          await db.query(`update ${outbox} set due_at = null where id = ? and due_at <> ${HELD}`, [id]);
          return 'done';
        }
        const leaders = `select 1 from ${dialect.table('relays')} where application = ? and leads_until > ${dialect.now}`;
        // A relay may have any ready message in hand, and would send it all the same.
        if (row.due_at === null && (await db.query(leaders, [application])).length > 0) return 'running';
        if (row.stream !== null) await bridgeGap(db, dialect, row);
        await removeRows(db, dialect, [Number(id)]);
        return 'done';
      }),
  };
}

/** Has the next message of the stream name the one before the discarded, so that no consumer waits for that. */
async function bridgeGap(db: Queryable, dialect: Dialect, { stream, sequence, previous }: Row): Promise<void> {
  const parameters = [sequence, previous, stream].map(String);
  // This also locks the stream, so that the second statement sees every message that has been numbered.
  await db.query(
    `update ${dialect.table('streams')} set kept = case when kept = ? then ? else kept end where id = ?`,
    parameters,
  );
  await db.query(
    `update ${dialect.table('outbox')} set previous = ? where stream = ? and sequence > ? and previous = ?`,
    [previous, stream, sequence, sequence].map(String),
  );
}

function toMessage(row: Row): OutboxMessage {
  const state = row.state as OutboxMessage['state'];
  return {
    id: String(row.id),
    messageId: String(row.message_id),
    topic: String(row.topic),
    ...readJson<Extras>(row.extras),
    sequence: row.sequence === null ? undefined : Number(row.sequence),
    state,
    attempts: Number(row.attempts),
    error: readJson<ErrorSummary>(row.error),
    createdAt: new Date(Number(row.created_at)),
    retryAt: state === 'failing' && row.due_at !== null ? new Date(Number(row.due_at)) : undefined,
    bytes: Number(row.size),
  };
}
