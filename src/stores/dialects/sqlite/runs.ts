import type { RunFinding, RunReply, RunRequest, RunWrite } from '../../../core/runs.js';
import type { StoredRecord } from '../../../core/store.js';
import type { Dialect } from '../../sql/dialect.js';
import type { Queryable, Row } from '../../sql/driver.js';
import { toStoredRun } from '../../sql/runs.js';

/** The transaction holds the whole file, so nothing changes between a look and a write. */
export function sqliteRuns(prefix: string, clock: string): Dialect['answerRuns'] {
  const [runs, records] = [`${prefix}runs`, `${prefix}records`];
  const ifAsExpected = 'where id = ? and stamp = ? and leased_until = coalesce(?, leased_until) returning 1';
  const openSql = `insert into ${runs} (id, operation, started_at, leased_until, due_at, stamp, progress)
    select ?, ?, ?, ?, ? + ?, ?, ? where not exists (select 1 from ${records} where id = ?) on conflict do nothing returning 1`;
  const updateSql = `update ${runs} set stamp = ?, progress = coalesce(?, progress), leased_until = coalesce(?, leased_until),
    due_at = coalesce(?, leased_until) + ? ${ifAsExpected}`;
  const removeSql = `delete from ${runs} ${ifAsExpected}`;
  const recordSql = `insert into ${records} (id, operation, created_at, expires_at, fingerprint, result)
    values (?, ?, ?, ? + ?, ?, ?) on conflict do nothing`;

  async function write(db: Queryable, change: RunWrite, now: number): Promise<boolean> {
    const { id, operation } = change;
    if (change.kind === 'open') {
      const { stamp, progress, leaseMs, restMs } = change;
      const until = now + leaseMs;
      const values = [id, operation, now, until, until, restMs, stamp, Buffer.from(progress), id];
      return (await db.query(openSql, values)).length > 0;
    }
    const condition = [id, change.expected, change.lapsedAt];
    if (change.kind === 'update') {
      const { stamp, progress, leaseMs, restMs } = change;
      const until = leaseMs === null ? null : now + leaseMs;
      const values = [stamp, progress === null ? null : Buffer.from(progress), until, until, restMs, ...condition];
      return (await db.query(updateSql, values)).length > 0;
    }
    if ((await db.query(removeSql, condition)).length === 0) return false;
    if (change.kind === 'finish') {
      await db.query(recordSql, [id, operation, now, now, change.keepMs, change.fingerprint, change.result]);
    }
    return true;
  }

  async function find(db: Queryable, { id, operation }: RunRequest, now: number): Promise<RunFinding> {
    const [record] = await db.query(`select fingerprint, result from ${records} where id = ?`, [id]);
    if (record) return { kind: 'record', ...(record as Row & StoredRecord) };
    const [run] = await db.query(`select * from ${runs} where id = ?`, [id]);
    if (run) return { kind: 'run', now, ...toStoredRun(run) };
    const [horizon] = await db.query(`select forgotten_until from ${prefix}horizons where operation = ?`, [operation]);
    return { kind: 'nothing', horizon: Number(horizon?.forgotten_until ?? 0) };
  }

  return async (db, requests) => {
    const sentAt = performance.now();
    const now = Number((await db.query(`select ${clock} as now`))[0]?.now);
    const replies: RunReply[] = [];
    let written: RunReply | undefined;
    for (const request of requests) {
      if (request.kind === 'read' || !(await write(db, request, now))) replies.push(await find(db, request, now));
      else {
        if (!written) {
          const [fence] = await db.query(`update ${prefix}fence set value = value + 1 returning value`);
          written = { kind: 'written', now, fence: Number(fence?.value), sentAt };
        }
        replies.push(written);
      }
    }
    return replies;
  };
}
