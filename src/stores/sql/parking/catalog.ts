import type { Gate } from '../../../core/guard.js';
import type { ParkedCatalog, ParkedDetail, ParkedMessage, ParkReason } from '../../../core/parking.js';
import { describeParked, readEnvelope } from '../../parked.js';
import type { Chores } from '../database.js';
import type { Parameter, Queryable, Row } from '../driver.js';
import { laneHead } from '../fragments.js';
import { readJson, toJsonBytes } from '../json-columns.js';
import { listGaps, raisePosition } from './waits.js';
import { PARKING_WRITE, promoteHeads } from './write.js';

export function sqlCatalog(database: Chores): ParkedCatalog {
  const { dialect } = database;
  const select = (extraColumns: string, filter: string, parameters: Parameter[]): Promise<Row[]> =>
    database.chore({ access: 'read' }, (db) => {
      const parked = dialect.table('parked');
      return db.query(
        `select id, consumer, reason, attempts, parked_at, due_at, size, detail, envelope${extraColumns},
           ${laneHead(parked, 'id', 'message.lane')} as head
         from ${parked} message where application = ? and reason <> 'discarded' and ${filter}`,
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
          `select lane, owner, gate, due_at - ${dialect.now} as due_in from ${parked} where application = ? and id = ? and reason <> 'discarded'`,
          [application, id],
        );
        if (!row) return 'missing';
        if (row.owner !== null && Number(row.due_in) > 0) return 'running';
        if (action === 'discard') {
          await discard(db, parked, id, row);
          await promoteHeads(db, dialect, [row.lane]);
        } else {
          // Retrying a too-old message is the operator's word that it has not run. One that crashed still runs alone.
          await db.query(
            `update ${parked} set owner = null, awaits = null, due_at = ${dialect.now}, attempts = 0,
               interruptions = case when interruptions > 0 then 1 else 0 end,
               horizon = case when reason = 'too-old' then -1 else horizon end where id = ?`,
            [id],
          );
        }
        return 'done';
      }),

    gaps: (application, after, limit) => listGaps(database, application, after, limit),

    skipGap: (application, id) =>
      database.chore(PARKING_WRITE, async (db) => {
        const [row] = await db.query(
          `select gate from ${dialect.table('parked')} where application = ? and id = ? and reason = 'early'`,
          [application, id],
        );
        const gate = row && readJson<Gate>(row.gate);
        if (gate?.rule.kind !== 'sequence') return 'missing';
        return (await raisePosition(db, dialect, gate, gate.rule.previous)) ? 'done' : 'no-row';
      }),
  };
}

/** A message of a sequence leaves an empty row, to stand in for it when its turn comes, unless a copy is parked too. */
async function discard(db: Queryable, parked: string, id: string, row: Row): Promise<void> {
  const gate = readJson<Gate>(row.gate);
  const copies = () => db.query(`select 1 from ${parked} where gate = ? and id <> ? limit 1`, [row.gate as Buffer, id]);
  if (gate?.rule.kind !== 'sequence' || (await copies()).length > 0) {
    await db.query(`delete from ${parked} where id = ?`, [id]);
    return;
  }
  const nothing = toJsonBytes({});
  await db.query(
    `update ${parked} set reason = 'discarded', awaits = ?, lane = null, record_id = null, due_at = null, owner = null,
       interruptions = 0, size = 0, body = ?, envelope = ?, detail = ? where id = ?`,
    [gate.id, nothing, nothing, nothing, id],
  );
}

function toParked(row: Row): ParkedMessage {
  return describeParked({
    id: String(row.id),
    consumer: String(row.consumer),
    reason: row.reason as ParkReason,
    head: row.head === null ? undefined : String(row.head),
    attempts: Number(row.attempts),
    parkedAt: Number(row.parked_at),
    dueAt: row.due_at === null ? undefined : Number(row.due_at),
    size: Number(row.size),
    detail: readJson<ParkedDetail>(row.detail),
    envelope: readEnvelope(row.envelope),
  });
}
