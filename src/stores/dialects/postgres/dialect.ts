import { type Digest, digest } from '../../../core/digest.js';
import { codeOf } from '../../../core/errors.js';
import type { MaybePromise } from '../../../core/in-order.js';
import { invalidOption } from '../../../core/options.js';
import type { Findings } from '../../../core/store.js';
import { type Dialect, NO_FINDINGS, type TableOptions, tablePrefix } from '../../sql/dialect.js';
import type { Queryable, Row } from '../../sql/driver.js';
import { quoteName } from '../../sql/fragments.js';
import { readFindings } from './findings.js';
import { postgresMigrations } from './migrations.js';
import { readReplies, runsSql } from './runs.js';
import { beginSql, closingSql } from './scripts.js';

export interface PostgresOptions extends TableOptions {
  /** The schema for our tables; `migrate` creates it. Default: the connection's `search_path` decides. */
  schema?: string | undefined;
}

/** A claim that shares a round trip with a commit must not keep that commit's caller waiting. */
const CHAINED_WAIT_MS = 2;

const FAULTS: Record<string, ReturnType<Dialect['faultOf']>> = {
  '40001': 'contention',
  '40P01': 'contention',
  '55P03': 'lock-timeout',
  '25P02': 'aborted',
  '23505': 'unique',
  '25P01': 'no-transaction',
};

/** Advisory locks are named by integers. */
const lockId = (name: Digest): number => Number.parseInt(name.slice(0, 12), 16);

export function postgresDialect(options: PostgresOptions): Dialect {
  const prefix = tablePrefix(options);
  let schema = options.schema === undefined ? undefined : quoteName(checkedSchema(options.schema));
  const name = (object: string): string => `${schema ? `${schema}.` : ''}${prefix}${object}`;
  const now = "(date_part('epoch', statement_timestamp()) * 1000)::bigint";

  function findings(db: Queryable, [row]: readonly Row[]): MaybePromise<Findings> {
    return row?.found ? readFindings(db, name('records'), String(row.found)) : NO_FINDINGS;
  }

  return {
    now,
    migrations: postgresMigrations(name, prefix, schema),
    table: name,
    forUpdate: ' for no key update',
    amongIntegers: '= any (?::bigint[])',
    integers: (list) => `{${list.join(',')}}`,

    async lockNames(db, names) {
      const ids = names.toSorted().map(lockId);
      await db.script(`select count(pg_advisory_xact_lock(id))::text from unnest('{${ids.join(',')}}'::bigint[]) id`);
    },

    isFromIndex: async (_, violation, index) => (violation as { constraint?: string }).constraint === index,

    async hasMigrationsTable(db) {
      const [found] = await db.query(
        'select n.nspname from pg_class c join pg_namespace n on n.oid = c.relnamespace where c.oid = to_regclass(?)',
        [name('migrations')],
      );
      // From here on our names are qualified, so a handler may change the search path.
      if (found) schema = quoteName(String(found.nspname));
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

    begin: async (db, opening, savepoint) =>
      findings(db, await db.script(beginSql(name, opening, savepoint, opening.patienceMs ?? opening.waitMs))),

    async commit(db, closing, messages, savepoint, next) {
      const sql = closingSql(name, closing, messages) + (savepoint ? `release savepoint ${savepoint}` : 'commit');
      const opening = next();
      const rows = await db.script(opening ? `${sql}; ${beginSql(name, opening, undefined, CHAINED_WAIT_MS)}` : sql);
      return opening && findings(db, rows);
    },

    answersInOneTrip: true,
    answerRuns: async (db, requests) =>
      readReplies(
        requests,
        performance.now(),
        await db.script(`set transaction isolation level read committed; ${runsSql(name('change_runs'), requests)}`),
      ),

    forgetExpired: () =>
      `with forgotten as (
         delete from ${name('records')} where ctid = any (array(
           select ctid from ${name('records')} r where expires_at >= ? and expires_at < ${now}
           and not exists (select from ${name('parked')} p where p.record_id = r.id) order by expires_at limit ?
         )) returning operation, created_at, expires_at
       ) select operation, count(*) as records, max(created_at) as created_at, max(expires_at) as expires_at
       from forgotten group by operation`,

    faultOf: (error) => FAULTS[codeOf(error) ?? ''],
  };
}

function checkedSchema(schema: string): string {
  if (typeof schema === 'string' && /^[^\p{Cc}$]+$/u.test(schema) && Buffer.byteLength(schema) <= 63) return schema;
  throw invalidOption('schema', 'a name of up to 63 bytes, without $ or control characters', schema);
}
