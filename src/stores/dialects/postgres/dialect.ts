import { type Digest, digest } from '../../../core/digest.js';
import { codeOf } from '../../../core/errors.js';
import type { MaybePromise } from '../../../core/in-order.js';
import { invalidOption } from '../../../core/options.js';
import type { Closing, Findings, Opening } from '../../../core/store.js';
import { type Dialect, NO_FINDINGS, type TableOptions, tablePrefix } from '../../sql/dialect.js';
import type { Queryable, Row } from '../../sql/driver.js';
import { readFindings } from './findings.js';
import { postgresMigrations } from './migrations.js';

export interface PostgresOptions extends TableOptions {
  /** The schema for our tables; `migrate` creates it. Default: the connection's `search_path` decides. */
  schema?: string | undefined;
}

/** A claim that shares a round trip with a commit must not keep that commit's caller waiting. */
const CHAINED_WAIT_MS = 2;
/** Our own time-out should fire before the server's, because it gives the better message. */
const SERVER_TIMEOUT_MARGIN_MS = 1000;

const FAULTS: Record<string, ReturnType<Dialect['faultOf']>> = {
  '40001': 'contention',
  '40P01': 'contention',
  '55P03': 'lock-timeout',
  '25P02': 'aborted',
  '25P01': 'no-transaction',
};

const quote = (identifier: string): string => `"${identifier.replaceAll('"', '""')}"`;

// Statements that share a round trip cannot take parameters. Only digests, base64 and numbers go into their text.
const array = (digests: readonly (Digest | null)[]): string => `'{${digests.map(String).join(',')}}'`;

export function postgresDialect(options: PostgresOptions): Dialect {
  const prefix = tablePrefix(options);
  let schema = options.schema === undefined ? undefined : quote(checkedSchema(options.schema));
  const name = (object: string): string => `${schema ? `${schema}.` : ''}${prefix}${object}`;
  const now = "(date_part('epoch', statement_timestamp()) * 1000)::bigint";

  function beginSql(opening: Opening, savepoint: string | undefined, waitMs: number): string {
    let sql = savepoint ? `savepoint ${savepoint}` : 'begin';
    if (opening.claims.length === 0) return sql;
    if (opening.patienceMs) sql += `; set local lock_timeout = ${opening.patienceMs}`;
    // In one order everywhere, so that two transactions cannot deadlock on their claims.
    const claims = opening.claims.toSorted((a, b) => (a.id < b.id ? -1 : 1));
    const lanes = claims.flatMap(({ lane }) => lane ?? []);
    const ids = array(claims.map(({ id }) => id));
    const fingerprints = array(claims.map(({ fingerprint }) => fingerprint));
    const timeout = savepoint ? null : `'${opening.timeoutMs + SERVER_TIMEOUT_MARGIN_MS}'`;
    return (
      `${sql}; select ${name('claim')}(${opening.operation}, ${ids}, ${fingerprints}, ` +
      `${lanes.length > 0 ? array(lanes) : null}, ${opening.keepMs}, '${waitMs}', ${timeout}, ${opening.wantsHorizon}) found`
    );
  }

  function findings(db: Queryable, [row]: readonly Row[]): MaybePromise<Findings> {
    return row?.found ? readFindings(db, name('records'), String(row.found)) : NO_FINDINGS;
  }

  function closingSql({ results, unused }: Closing): string {
    let sql = unused.length > 0 ? `delete from ${name('records')} where id = any (${array(unused)}); ` : '';
    const [only] = results;
    if (only && results.length === 1) {
      sql += `update ${name('records')} set result = decode('${only.result.toString('base64')}', 'base64') where id = '${only.id}'; `;
    } else if (only) {
      const ids = array(results.map(({ id }) => id));
      const texts = results.map(({ result }) => `"${result.toString('base64')}"`).join(',');
      sql += `update ${name('records')} r set result = decode(c.result, 'base64') from unnest(${ids}::uuid[], '{${texts}}'::text[]) c (id, result) where r.id = c.id; `;
    }
    return sql;
  }

  return {
    now,
    migrations: postgresMigrations(name, prefix, schema),
    table: name,

    async hasMigrationsTable(db) {
      const [found] = await db.query(
        'select n.nspname from pg_class c join pg_namespace n on n.oid = c.relnamespace where c.oid = to_regclass(?)',
        [name('migrations')],
      );
      // From here on our names are qualified, so a handler may change the search path.
      if (found) schema = quote(String(found.nspname));
      return found !== undefined;
    },

    async beginChore(db, { lock, timeoutMs }) {
      // Not by schema: a replica that has not found the tables yet must take the same lock.
      const lockId = lock && Number.parseInt(digest(`onceward ${prefix} ${lock}`).slice(0, 12), 16);
      await db.script(
        `begin isolation level read committed; set local idle_in_transaction_session_timeout = ${timeoutMs}; ` +
          `set local statement_timeout = ${timeoutMs}; set local lock_timeout = 0; set local jit = off` +
          (lockId ? `; select pg_advisory_xact_lock(${lockId})` : ''),
      );
    },

    begin: async (db, opening, savepoint) =>
      findings(db, await db.script(beginSql(opening, savepoint, opening.patienceMs ?? opening.waitMs))),

    async commit(db, closing, savepoint, next) {
      const sql = closingSql(closing) + (savepoint ? `release savepoint ${savepoint}` : 'commit');
      const opening = next();
      const rows = await db.script(opening ? `${sql}; ${beginSql(opening, undefined, CHAINED_WAIT_MS)}` : sql);
      return opening && findings(db, rows);
    },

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
