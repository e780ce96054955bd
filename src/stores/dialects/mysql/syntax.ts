import type { Syntax } from '../../sql/dialect.js';
import { marks, ordering } from '../../sql/fragments.js';
import { toDigest } from '../../transactional/tables.js';
import { contention, errnoOf, LOCK_NOWAIT } from './faults.js';
import { getLocks, type MysqlDb } from './session.js';

export const quote = (name: string): string => `\`${name.replaceAll('`', '``')}\``;

/** Not through the session's time zone, in which an hour a year comes twice. */
export const NOW = "(timestampdiff(microsecond, '1970-01-01', utc_timestamp(3)) div 1000)";

export function mysqlSyntax(name: (table: string) => string): Syntax<MysqlDb> {
  const byKey = ' force index (primary)';
  return {
    now: NOW,
    forUpdate: ' for update',
    text: 'char',
    hasReturning: false,
    table: name,
    quote,
    byKey,
    amongIntegers: (list) => [`in (${list.join(',')})`],
    onConflict: (key, columns) =>
      `on duplicate key update ${columns.length > 0 ? columns.map((column) => `${column} = values(${column})`).join(', ') : `${key} = ${key}`}`,
    encode: (table, _, value) => (table === 'records' && typeof value === 'string' ? Buffer.from(value, 'hex') : value),

    // Most keys have no rows, and one pass over the index says so.
    async firsts(db, table, keys, { by, orderBy, column, isDescending }) {
      const present = await db.query(
        `select distinct ${by} as asked from ${table} where ${by} in (${marks(keys.length)})`,
        keys,
      );
      const first = `(select ${by} as asked, ${column} as found from ${table} where ${by} = ? ${ordering(orderBy, isDescending)} limit 1)`;
      return present.length === 0
        ? []
        : db.query(
            present.map(() => first).join(' union all '),
            present.map(({ asked }) => String(asked)),
          );
    },

    async forgetExpired(db, from, limit) {
      const records = name('records');
      const expired = await db.query(
        `select id from ${records} r force index (expiry) where expires_at >= ? and expires_at < ${NOW} and not exists (
           select 1 from ${name('parked')} p where p.record_id = convert(lower(hex(r.id)) using ascii) collate ascii_bin
         ) order by expires_at limit ?`,
        [from, limit],
      );
      if (expired.length === 0) return [];
      const among = (rows: typeof expired): string => `where id in (${rows.map(({ id }) => `x'${toDigest(id)}'`)})`;
      // A replay holds a shared lock on its record for as long as its transaction lasts.
      const free = await db.query(
        `select id, operation, 1 as records, created_at, expires_at from ${records}${byKey} ${among(expired)} for update skip locked`,
      );
      if (free.length > 0) await db.query(`delete ${records} from ${records}${byKey} ${among(free)}`);
      return free;
    },

    // Only here is that error contention: a handler may catch that of its own NOWAIT.
    async lockAtOnce(db, select, parameters) {
      await db.query(`${select} for update nowait`, parameters).catch((error: unknown) => {
        throw errnoOf(error) === LOCK_NOWAIT ? contention('Another transaction has the row locked') : error;
      });
    },

    async lockNames(db, names) {
      const literals = names.map((each) => `'onceward ${each}'`);
      if (await getLocks(db, literals, 1)) return;
      // The holder may be waiting for a row of ours, which no detector of deadlocks would see.
      throw contention('Another transaction is making the same row');
    },
  };
}
