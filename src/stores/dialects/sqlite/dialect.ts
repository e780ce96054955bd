import { setTimeout } from 'node:timers/promises';
import type { Digest } from '../../../core/digest.js';
import { codeOf } from '../../../core/errors.js';
import type { StoredRecord } from '../../../core/store.js';
import { type Dialect, type TableOptions, tablePrefix } from '../../sql/dialect.js';
import type { Row } from '../../sql/driver.js';
import { laneHead } from '../../sql/fragments.js';
import { sqliteMigrations } from './migrations.js';

const isLocked = (error: unknown): boolean => codeOf(error)?.startsWith('SQLITE_BUSY') ?? false;

/** SQLite's own busy handler would sleep with the event loop blocked, and perhaps the lock's holder with it. */
export async function whenUnlocked<T>(waitMs: number, attempt: () => T | Promise<T>): Promise<T> {
  const deadline = performance.now() + waitMs;
  while (true) {
    try {
      return await attempt();
    } catch (error) {
      if (!isLocked(error) || performance.now() >= deadline) throw error;
      await setTimeout(1);
    }
  }
}

export function sqliteDialect(options: TableOptions): Dialect {
  const prefix = tablePrefix(options);
  const now = "cast(unixepoch('subsec') * 1000 as integer)";
  const records = `${prefix}records`;
  const claimSql = `insert into ${records} (id, operation, created_at, expires_at, fingerprint)
    values (?, ?, ${now}, ${now} + ?, ?) on conflict do nothing returning 1`;
  const recordSql = `select fingerprint, result from ${records} where id = ?`;
  const headSql = `select ${laneHead(`${prefix}parked`, 'record_id', 'asked.lane')} as head from (select ? as lane) asked`;
  const horizonSql = `select forgotten_until from ${prefix}horizons where operation = ?`;
  const resultSql = `update ${records} set result = ? where id = ?`;

  return {
    now,
    migrations: sqliteMigrations(prefix),
    table: (name) => prefix + name,

    async hasMigrationsTable(db) {
      const found = await whenUnlocked(5000, () =>
        db.query("select 1 from sqlite_schema where type = 'table' and name = ?", [`${prefix}migrations`]),
      );
      return found.length > 0;
    },

    // The write lock covers the whole file, so chores need no lock of their own.
    async beginChore(db, { access, timeoutMs }) {
      await whenUnlocked(timeoutMs, () => db.query(access === 'read' ? 'begin' : 'begin immediate'));
    },

    async begin(db, { operation, claims, keepMs, waitMs, wantsHorizon }, savepoint) {
      if (savepoint) await db.query(`savepoint ${savepoint}`);
      else await whenUnlocked(waitMs, () => db.query('begin immediate'));
      const found = new Map<Digest, StoredRecord>();
      const laneHeads = new Map<Digest, Digest>();
      for (const { id, fingerprint, lane } of claims) {
        const claimed = await db.query(claimSql, [id, operation, keepMs, fingerprint]);
        if (claimed.length === 0) found.set(id, (await db.query(recordSql, [id]))[0] as Row & StoredRecord);
        const head = lane && (await db.query(headSql, [lane]))[0]?.head;
        if (lane && head) laneHeads.set(lane, String(head));
      }
      const [horizon] = wantsHorizon ? await db.query(horizonSql, [operation]) : [];
      return { records: found, laneHeads, horizon: Number(horizon?.forgotten_until ?? 0) };
    },

    async commit(db, { results, unused }, savepoint) {
      for (const id of unused) await db.query(`delete from ${records} where id = ?`, [id]);
      for (const { id, result } of results) await db.query(resultSql, [result, id]);
      await db.query(savepoint ? `release savepoint ${savepoint}` : 'commit');
      return undefined;
    },

    forgetExpired: () =>
      `delete from ${records} where id in (
         select id from ${records} r where expires_at >= ? and expires_at < ${now}
         and not exists (select 1 from ${prefix}parked p where p.record_id = r.id) order by expires_at limit ?
       ) returning operation, 1 as records, created_at, expires_at`,

    faultOf: (error) => (isLocked(error) ? 'lock-timeout' : undefined),
  };
}
