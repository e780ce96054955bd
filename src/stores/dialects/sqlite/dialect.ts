import { setTimeout } from 'node:timers/promises';
import type { Digest } from '../../../core/digest.js';
import { codeOf, messageOf } from '../../../core/errors.js';
import type { StoredRecord } from '../../../core/store.js';
import type { Queryable } from '../../sql/connection.js';
import type { Dialect, Syntax } from '../../sql/dialect.js';
import { SAVEPOINT, STANDARD_SYNTAX } from '../../sql/fragments.js';
import { SqlTables } from '../../sql/tables.js';
import { type TableOptions, tablePrefix } from '../../transactional/backend.js';
import { writeClosing } from '../../transactional/closing.js';
import { readFindings } from '../../transactional/findings.js';
import type { Row } from '../../transactional/tables.js';
import { sqliteMigrations } from './migrations.js';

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
  const resultSql = `update ${records} set result = ? where id = ?`;
  const syntax: Syntax = {
    ...STANDARD_SYNTAX,
    now,
    table: (name) => prefix + name,
    amongIntegers: (list) => ['in (select value from json_each(?))', JSON.stringify(list)],
    // The write lock covers the whole file, so neither rows, names nor chores need locks of their own.
    forUpdate: '',
    lockNames: async () => {},
    forgetExpired: (db, from, limit) =>
      db.query(
        `delete from ${records} where id in (
           select id from ${records} r where expires_at >= ? and expires_at < ${now}
           and not exists (select 1 from ${prefix}parked p where p.record_id = r.id) order by expires_at limit ?
         ) returning operation, 1 as records, created_at, expires_at`,
        [from, limit],
      ),
  };
  const tablesOf = (db: Queryable): SqlTables<Queryable> => new SqlTables(db, syntax);

  return {
    syntax,
    migrations: sqliteMigrations(prefix),

    // SQLite's message names an index only if it is on an expression, and otherwise lists its columns.
    async isFromIndex(db, violation, index) {
      const [columns] = await db.query(
        `select group_concat(tbl_name || '.' || info.name, ', ') as list
         from sqlite_schema, pragma_index_info(sqlite_schema.name) info where type = 'index' and sqlite_schema.name = ?`,
        [index],
      );
      // Knex puts the statement in front.
      return [`index '${index}'`, columns?.list].some((named) =>
        messageOf(violation).endsWith(`UNIQUE constraint failed: ${named}`),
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

    async begin(db, opening, savepoint) {
      const { operation, claims, keepMs, waitMs } = opening;
      if (savepoint) await db.query(SAVEPOINT.set(savepoint));
      else await whenUnlocked(waitMs, () => db.query('begin immediate'));
      const found = new Map<Digest, StoredRecord>();
      for (const { id, fingerprint } of claims) {
        const claimed = await db.query(claimSql, [id, operation, keepMs, fingerprint]);
        if (claimed.length === 0) found.set(id, (await db.query(recordSql, [id]))[0] as Row & StoredRecord);
      }
      return readFindings(tablesOf(db), opening, found);
    },

    async commit(db, closing, messages, savepoint) {
      for (const { id, result } of closing.results) await db.query(resultSql, [result, id]);
      await writeClosing(tablesOf(db), closing, messages);
      await db.query(savepoint ? SAVEPOINT.release(savepoint) : 'commit');
      return undefined;
    },

    // Syncing is set for each connection, by the driver.
    weakSettings: async () => [],

    faultOf: (error) =>
      isLocked(error) ? 'lock-timeout' : UNIQUE_CODES.includes(codeOf(error)) ? 'unique' : undefined,
  };
}
