import type { Weakness } from '../../../core/oversight.js';
import type { Queryable } from '../../sql/connection.js';

const WHEN_OFF: Record<string, string> = {
  fsync: 'a power loss can corrupt the database',
  full_page_writes: 'a power loss can corrupt the database, unless its file system never tears a page',
  synchronous_commit: 'a crash can lose commits whose messages have been acknowledged',
};

export async function weakSettings(db: Queryable): Promise<Weakness[]> {
  const off = await db.query(
    `select name::text from pg_settings where setting = 'off' and name = any ('{${Object.keys(WHEN_OFF)}}')`,
  );
  const [unlogged] = await db.query(
    "select string_agg(relname, ', ' order by relname) as names from pg_class where relpersistence = 'u' and relkind = 'r'",
  );
  const found = off.map(
    ({ name }): Weakness => ({
      level: name === 'full_page_writes' ? 'warning' : 'problem',
      message: `${name} is off, so ${WHEN_OFF[String(name)]}. Set it to on.`,
    }),
  );
  if (!unlogged?.names) return found;
  const message = `A crash empties the unlogged tables ${unlogged.names}. If onceward or a handler writes to one, run ALTER TABLE ... SET LOGGED.`;
  return [...found, { level: 'warning', message }];
}
