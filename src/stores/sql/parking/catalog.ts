import type { ParkedCatalog, ParkedMessage, ParkReason } from '../../../core/parking.js';
import type { Chores } from '../database.js';
import type { Parameter, Row } from '../driver.js';
import { laneHead } from '../fragments.js';
import { readDetail, readEnvelope } from './columns.js';
import { PARKING_WRITE, promoteHeads } from './write.js';

export function sqlCatalog(database: Chores): ParkedCatalog {
  const { dialect } = database;
  const select = (extraColumns: string, filter: string, parameters: Parameter[]): Promise<Row[]> =>
    database.chore({ access: 'read' }, (db) => {
      const parked = dialect.table('parked');
      return db.query(
        `select id, consumer, reason, attempts, parked_at, due_at, size, detail, envelope${extraColumns},
           ${laneHead(parked, 'id', 'message.lane')} as head
         from ${parked} message where application = ? and ${filter}`,
        parameters,
      );
    });

  return {
    async list(application, { consumer, reason, after = '0', limit }) {
      const filters = Object.entries({ consumer, reason }).filter(([, value]) => value !== undefined);
      const found = await select(
        '',
        `${filters.map(([column]) => `${column} = ? and `).join('')}id > ? order by id limit ?`,
        [application, ...filters.map(([, value]) => String(value)), after, limit],
      );
      return found.map(toParked);
    },

    async show(application, id) {
      const [row] = await select(', body', 'id = ?', [application, id]);
      return row && { ...toParked(row), body: row.body as Buffer };
    },

    decide: (application, id, action) =>
      database.chore(PARKING_WRITE, async (db) => {
        const parked = dialect.table('parked');
        const [row] = await db.query(
          `select lane, owner, due_at - ${dialect.now} as due_in from ${parked} where application = ? and id = ?`,
          [application, id],
        );
        if (!row) return 'missing';
        if (row.owner !== null && Number(row.due_in) > 0) return 'running';
        if (action === 'discard') {
          await db.query(`delete from ${parked} where id = ?`, [id]);
          await promoteHeads(db, dialect, [row.lane]);
        } else {
          // Retrying a too-old message is the operator's word that it has not run. One that crashed still runs alone.
          await db.query(
            `update ${parked} set owner = null, due_at = ${dialect.now}, attempts = 0,
               interruptions = case when interruptions > 0 then 1 else 0 end,
               horizon = case when reason = 'too-old' then -1 else horizon end where id = ?`,
            [id],
          );
        }
        return 'done';
      }),
  };
}

function toParked(row: Row): ParkedMessage {
  const id = String(row.id);
  const heldBy = row.head === null || String(row.head) === id ? undefined : String(row.head);
  const retryAt = row.due_at === null || heldBy ? undefined : new Date(Number(row.due_at));
  const envelope = readEnvelope(row.envelope);
  return {
    id,
    consumer: String(row.consumer),
    state: heldBy ? 'held' : retryAt ? 'retrying' : 'parked',
    reason: row.reason as ParkReason,
    ...readDetail(row.detail),
    heldBy,
    attempts: Number(row.attempts),
    parkedAt: new Date(Number(row.parked_at)),
    retryAt,
    messageId: envelope.id,
    topic: envelope.topic,
    headers: envelope.headers,
    timestamp: envelope.timestamp,
    bytes: Number(row.size),
  };
}
