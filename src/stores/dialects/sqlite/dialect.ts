import { setTimeout } from 'node:timers/promises';
import type { Digest } from '../../../core/digest.js';
import { codeOf, messageOf } from '../../../core/errors.js';
import type { Position } from '../../../core/guard.js';
import type { StoredRecord } from '../../../core/store.js';
import { type Dialect, type TableOptions, tablePrefix } from '../../sql/dialect.js';
import type { Row } from '../../sql/driver.js';
import { laneHead } from '../../sql/fragments.js';
import { sqliteMigrations } from './migrations.js';
import { sqliteRuns } from './runs.js';

const UNIQUE_CODES: readonly unknown[] = ['SQLITE_CONSTRAINT_UNIQUE', 'SQLITE_CONSTRAINT_PRIMARYKEY'];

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
  const positionSql = `select value, first_value as first, fingerprint from ${prefix}positions where id = ?`;
  const advanceSql = `insert or replace into ${prefix}positions (id, value, first_value, fingerprint) values (?, ?, ?, ?)`;
  const numberSql = `insert into ${prefix}streams (id, issued, kept, previous) values (?, 1, 1, 0)
    on conflict (id) do update set issued = issued + 1, kept = issued + 1, previous = kept returning issued, previous`;
  const emitSql = `insert into ${prefix}outbox (application, message_id, topic, stream, sequence, previous, extras, body, created_at)
    values (?, ?, ?, ?, ?, ?, ?, ?, ${now})`;
  const answerRuns = sqliteRuns(prefix, now);

  return {
    now,
    migrations: sqliteMigrations(prefix),
    table: (name) => prefix + name,
    amongIntegers: 'in (select value from json_each(?))',
    integers: (list) => JSON.stringify(list),

    // The write lock covers the whole file, so neither rows, names nor chores need locks of their own.
    forUpdate: '',
    lockNames: async () => {},

    // SQLite's message names an index only if it is on an expression, and otherwise lists its columns.
    async isFromIndex(db, violation, index) {
      const [columns] = await db.query(
        `select group_concat(tbl_name || '.' || info.name, ', ') as list
         from sqlite_schema, pragma_index_info(sqlite_schema.name) info where type = 'index' and sqlite_schema.name = ?`,
        [index],
      );
      return [`index '${index}'`, columns?.list].some(
        (named) => messageOf(violation) === `UNIQUE constraint failed: ${named}`,
      );
    },

    async hasMigrationsTable(db) {
      const found = await whenUnlocked(5000, () =>
        db.query("select 1 from sqlite_schema where type = 'table' and name = ?", [`${prefix}migrations`]),
      );
      return found.length > 0;
    },

    async beginChore(db, { access, timeoutMs }) {
      await whenUnlocked(timeoutMs, () => db.query(access === 'read' ? 'begin' : 'begin immediate'));
    },

    async begin(db, { operation, claims, lanes, entities, keepMs, waitMs, wantsHorizon }, savepoint) {
      if (savepoint) await db.query(`savepoint ${savepoint}`);
      else await whenUnlocked(waitMs, () => db.query('begin immediate'));
      const found = new Map<Digest, StoredRecord>();
      for (const { id, fingerprint } of claims) {
        const claimed = await db.query(claimSql, [id, operation, keepMs, fingerprint]);
        if (claimed.length === 0) found.set(id, (await db.query(recordSql, [id]))[0] as Row & StoredRecord);
      }
      const laneHeads = new Map<Digest, Digest>();
      for (const lane of lanes) {
        const head = (await db.query(headSql, [lane]))[0]?.head;
        if (head) laneHeads.set(lane, String(head));
      }
      const positions = new Map<Digest, Position>();
      for (const id of entities) {
        const [position] = await db.query(positionSql, [id]);
        if (position) positions.set(id, position as Row & Position);
      }
      const [horizon] = wantsHorizon ? await db.query(horizonSql, [operation]) : [];
      return { records: found, laneHeads, positions, horizon: Number(horizon?.forgotten_until ?? 0) };
    },

    async commit(db, { results, unused, positions, run }, messages, savepoint) {
      if (run) await answerRuns(db, [run]);
      for (const id of unused) await db.query(`delete from ${records} where id = ?`, [id]);
      for (const { id, result } of results) await db.query(resultSql, [result, id]);
      for (const { gate, value, first, fingerprint } of positions)
        await db.query(advanceSql, [gate.id, value, first, fingerprint]);
      for (const { application, id, topic, stream, extras, body } of messages) {
        const [place] = stream ? await db.query(numberSql, [stream]) : [];
        const numbers = [place?.issued ?? null, place?.previous ?? null] as (number | null)[];
        await db.query(emitSql, [application, id, topic, stream, ...numbers, extras, body]);
      }
      await db.query(savepoint ? `release savepoint ${savepoint}` : 'commit');
      return undefined;
    },

    answersInOneTrip: false,
    answerRuns,

    forgetExpired: () =>
      `delete from ${records} where id in (
         select id from ${records} r where expires_at >= ? and expires_at < ${now}
         and not exists (select 1 from ${prefix}parked p where p.record_id = r.id) order by expires_at limit ?
       ) returning operation, 1 as records, created_at, expires_at`,

    faultOf: (error) =>
      isLocked(error) ? 'lock-timeout' : UNIQUE_CODES.includes(codeOf(error)) ? 'unique' : undefined,
  };
}
