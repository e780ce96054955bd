import { type Digest, digest } from '../../../core/digest.js';
import type { MaybePromise } from '../../../core/in-order.js';
import type { Findings } from '../../../core/store.js';
import type { Queryable } from '../../sql/connection.js';
import { checkedServerOptions, type Dialect, type ServerOptions } from '../../sql/dialect.js';
import { SAVEPOINT, STANDARD_SYNTAX } from '../../sql/fragments.js';
import { NO_FINDINGS, tablePrefix } from '../../transactional/backend.js';
import type { Row } from '../../transactional/tables.js';
import { faultOf } from './faults.js';
import { parseFindings } from './findings.js';
import { postgresMigrations } from './migrations.js';
import { readReplies, runsSql } from './runs.js';
import { claimSql, closingSql, forbidCommit } from './scripts.js';
import { weakSettings } from './server-settings.js';

export interface PostgresDb extends Queryable {
  /** Sends both scripts in one round trip. A COMMIT that ends the first is reported even if the second fails. */
  chain(first: string, second: string): Promise<Row[]>;
  /** The caller's own connection, which the driver cannot keep from committing. */
  readonly isUnreserved?: boolean;
}

/** A claim that shares a round trip with a commit must not keep that commit's caller waiting. */
const CHAINED_WAIT_MS = 2;

/** Advisory locks are named by integers. */
const lockId = (name: Digest): number => Number.parseInt(name.slice(0, 12), 16);

export function postgresDialect(options: ServerOptions): Dialect<PostgresDb> {
  const prefix = tablePrefix(options);
  const { schema: given, isolation } = checkedServerOptions(options);
  const { quote } = STANDARD_SYNTAX;
  const begin = isolation ? `begin isolation level ${isolation}` : 'begin';
  let schema = given && quote(given);
  const name = (object: string): string => `${schema ? `${schema}.` : ''}${prefix}${object}`;
  const now = "(date_part('epoch', statement_timestamp()) * 1000)::bigint";

  function findings(db: Queryable, [row]: readonly Row[]): MaybePromise<Findings> {
    return row?.found ? parseFindings(db, name('records'), String(row.found)) : NO_FINDINGS;
  }

  return {
    migrations: postgresMigrations(name, prefix, schema),
    syntax: {
      ...STANDARD_SYNTAX,
      now,
      table: name,
      forUpdate: ' for no key update',
      amongIntegers: (list) => ['= any (?::text::bigint[])', `{${list.join(',')}}`],
      async lockNames(db, names) {
        await db.script(
          `select count(pg_advisory_xact_lock(id))::text from unnest('{${names.map(lockId)}}'::bigint[]) id`,
        );
      },
      forgetExpired: (db, from, limit) =>
        db.query(
          `with forgotten as (
             delete from ${name('records')} where ctid = any (array(
               select ctid from ${name('records')} r where expires_at >= ? and expires_at < ${now}
               and not exists (select from ${name('parked')} p where p.record_id = r.id) order by expires_at limit ?
             )) returning operation, created_at, expires_at
           ) select operation, count(*) as records, max(created_at) as created_at, max(expires_at) as expires_at
           from forgotten group by operation`,
          [from, limit],
        ),
    },

    isFromIndex: async (_, violation, index) => {
      const { constraint, constraint_name } = violation as Record<string, unknown>;
      return (constraint ?? constraint_name) === index;
    },

    async hasMigrationsTable(db) {
      const [found] = await db.query(
        'select n.nspname from pg_class c join pg_namespace n on n.oid = c.relnamespace where c.oid = to_regclass(?)',
        [name('migrations')],
      );
      // From here on our names are qualified, so a handler may change the search path.
      if (found) schema = quote(String(found.nspname));
      return found !== undefined;
    },

    async beginChore(db, { lock, timeoutMs, idleMs = timeoutMs }) {
      // Not by schema: a replica that has not found the tables yet must take the same lock.
      const id = lock && lockId(digest(`onceward ${prefix} ${lock}`));
      // These tables swell and empty faster than their statistics follow, and every chore has an index to use.
      await db.script(
        `begin isolation level read committed; set local idle_in_transaction_session_timeout = ${idleMs}; ` +
          `set local statement_timeout = ${timeoutMs}; set local lock_timeout = 0; set local jit = off; ` +
          'set local enable_seqscan = off; set local enable_bitmapscan = off' +
          (id ? `; select pg_advisory_xact_lock(${id})` : ''),
      );
    },

    async begin(db, opening, savepoint) {
      const start = savepoint ? SAVEPOINT.set(savepoint) + (db.isUnreserved ? forbidCommit(savepoint) : '') : begin;
      return findings(
        db,
        await db.script(start + claimSql(name, opening, !!savepoint, opening.patienceMs ?? opening.waitMs)),
      );
    },

    async commit(db, closing, messages, savepoint, next) {
      const end = savepoint ? (db.isUnreserved ? `close ${savepoint}; ` : '') + SAVEPOINT.release(savepoint) : 'commit';
      const sql = closingSql(name, closing, messages) + end;
      const opening = next();
      const rows = await (opening
        ? db.chain(sql, begin + claimSql(name, opening, false, CHAINED_WAIT_MS))
        : db.script(sql));
      return opening && findings(db, rows);
    },

    answerRuns: async (db, requests) =>
      readReplies(
        requests,
        performance.now(),
        await db.script(`set transaction isolation level read committed; ${runsSql(name('change_runs'), requests)}`),
      ),

    weakSettings,
    faultOf,
  };
}
