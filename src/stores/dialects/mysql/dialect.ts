import { randomInt } from 'node:crypto';
import type { Digest } from '../../../core/digest.js';
import { messageOf } from '../../../core/errors.js';
import { type Opening, type StoredRecord, usesTables } from '../../../core/store.js';
import { checkedServerOptions, type Dialect, type ServerOptions } from '../../sql/dialect.js';
import { SAVEPOINT } from '../../sql/fragments.js';
import { SqlTables } from '../../sql/tables.js';
import { SERVER_TIMEOUT_MARGIN_MS, tablePrefix } from '../../transactional/backend.js';
import { writeClosing } from '../../transactional/closing.js';
import { ClaimTimeout, notInTransaction } from '../../transactional/faults.js';
import { readFindings } from '../../transactional/findings.js';
import { toRecords } from '../../transactional/records.js';
import { errnoOf, faultOf, LOCK_WAIT_TIMEOUT } from './faults.js';
import { mysqlMigrations } from './migrations.js';
import { sizeLimit, weakSettings } from './server-settings.js';
import { apply, getLocks, type MysqlDb, restore, toSeconds } from './session.js';
import { mysqlSyntax, NOW, quote } from './syntax.js';

export function mysqlDialect(options: ServerOptions): Dialect<MysqlDb> {
  const prefix = tablePrefix(options);
  const { schema, isolation, procedures } = checkedServerOptions(options);
  const name = (table: string): string => `${schema ? `${quote(schema)}.` : ''}${prefix}${table}`;
  const syntax = mysqlSyntax(name);
  const tablesOf = (db: MysqlDb): SqlTables<MysqlDb> => new SqlTables(db, syntax);
  const records = name('records');

  /**
   * IGNORE can cut nothing short here, since every value has a fixed size, and unlike ON DUPLICATE KEY it counts the
   * same on every connection. The mark tells our rows from those that were there.
   */
  async function claim(db: MysqlDb, { claims, operation, keepMs }: Opening): Promise<Map<Digest, StoredRecord>> {
    if (claims.length === 0) return new Map();
    const mark = randomInt(1, 2 ** 48);
    const common = `${operation}, ${NOW}, ${keepMs === null ? 'null' : `${NOW} + ${keepMs}`}, ${mark}`;
    // Locks are taken in one order everywhere.
    const sorted = claims.toSorted((a, b) => (a.id < b.id ? -1 : 1));
    const values = sorted.map(
      ({ id, fingerprint }) => `(x'${id}', ${fingerprint ? `x'${fingerprint}'` : 'null'}, ${common})`,
    );
    const { affectedRows } = await db.run(
      `insert ignore into ${records} (id, fingerprint, operation, created_at, expires_at, claim) values ${values}`,
    );
    if (affectedRows === claims.length) return new Map();
    // A locking read, since the caller's snapshot may be from before the record.
    const found = await db.query(
      `select id, fingerprint, result from ${records}${syntax.byKey} where id in (${sorted.map(({ id }) => `x'${id}'`)}) and claim <> ${mark} lock in share mode`,
    );
    if (found.length + affectedRows !== claims.length) throw new Error('A key was neither claimed nor found');
    return toRecords(found);
  }

  async function start(db: MysqlDb, opening: Opening): Promise<void> {
    const lockWaitSeconds = toSeconds(opening.patienceMs ?? opening.waitMs);
    await apply(db, { lockWaitSeconds, idleSeconds: toSeconds(opening.timeoutMs + SERVER_TIMEOUT_MARGIN_MS) });
    // At a higher level, looking for a missing row locks the gap, and the first writers of neighbouring ids deadlock.
    const level = opening.locksRows ? 'read committed' : isolation;
    if (level) await db.run(`set transaction isolation level ${level}`);
    db.inTransaction = true;
    if (procedures) await db.beginSealed();
    else if (!usesTables(opening)) await db.run('begin');
  }

  async function join(db: MysqlDb, opening: Opening, savepoint: string): Promise<void> {
    if (!(await db.run(SAVEPOINT.set(savepoint))).isInTransaction) throw notInTransaction();
    db.inTransaction = true;
    // A connection that we have lent keeps its settings.
    if (usesTables(opening) && !db.settings?.idleSeconds)
      await apply(db, { lockWaitSeconds: toSeconds(opening.waitMs) });
  }

  return {
    syntax,
    migrations: mysqlMigrations(name, schema && quote(schema)),

    async hasMigrationsTable(db) {
      const sql =
        'select 1 from information_schema.tables where table_schema = coalesce(?, database()) and table_name = ?';
      return (await db.query(sql, [schema ?? null, `${prefix}migrations`])).length > 0;
    },

    async beginChore(db, { lock, timeoutMs, idleMs = timeoutMs }) {
      await apply(db, { lockWaitSeconds: toSeconds(timeoutMs), idleSeconds: toSeconds(idleMs) });
      await db.run('set transaction isolation level read committed');
      db.inTransaction = true;
      if (lock === 'migrations') {
        // Names are shared by all databases of a server, which only makes their migrations take turns.
        if (!(await getLocks(db, ["'onceward migrations'"], toSeconds(timeoutMs))))
          throw new Error('Another migration has not ended');
      } else if (lock) await tablesOf(db).find('locks', { id: lock }, { columns: ['id'], lock: 'wait' });
    },

    async begin(db, opening, savepoint) {
      await (savepoint ? join(db, opening, savepoint) : start(db, opening));
      try {
        return await readFindings(tablesOf(db), opening, await claim(db, opening));
      } catch (error) {
        throw errnoOf(error) === LOCK_WAIT_TIMEOUT ? new ClaimTimeout(error) : error;
      } finally {
        if (savepoint && !db.settings?.idleSeconds) await restore(db);
      }
    },

    async commit(db, closing, messages, savepoint) {
      const tables = tablesOf(db);
      // The rows are all there. The zeros only fill the columns that an insert must name.
      if (closing.results.length > 0)
        await tables.put(
          'records',
          closing.results.map(({ id, result }) => ({ id, result, operation: 0, created_at: 0 })),
          ['result'],
        );
      await writeClosing(tables, closing, messages);
      await db.script(savepoint ? SAVEPOINT.release(savepoint) : 'commit');
      return undefined;
    },

    // The message ends with the index's name in quotes, which MySQL starts with the table's.
    async isFromIndex(_, violation, index) {
      const named = /'([^']*)'[^']*$/.exec(messageOf(violation).split('\n')[0] ?? '')?.[1];
      return named === index || named?.endsWith(`.${index}`) === true;
    },

    sizeLimit,
    weakSettings,
    faultOf,
  };
}
