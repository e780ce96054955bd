import type { Sql } from 'postgres';
import { OncewardError } from '../../../core/errors.js';
import type { Store } from '../../../core/store.js';
import { postgresDialect } from '../../dialects/postgres/dialect.js';
import type { ServerOptions } from '../../sql/dialect.js';
import { sqlStore } from '../../sql/store.js';
import { type ClientPool, type GiveBack, pooledDriver } from '../pooled.js';
import { PostgresJsConnection } from './connection.js';

export const isPostgresJs = (sql: unknown): sql is Sql => typeof sql === 'function' && 'reserve' in sql;

export function storeOnPostgresJs(sql: Sql, options: ServerOptions): Store<Sql> {
  // In version 3 a reserved connection that breaks is opened again, and later writes would land outside the transaction.
  if (!sql.stats)
    throw new OncewardError('INVALID_OPTION', 'onceward needs version 4 of postgres.js. Run `npm install postgres@4`.');
  const pool: ClientPool<Sql> = {
    identity: sql,
    capacity: sql.options.max,
    get waiting() {
      return sql.stats.waiting;
    },
    async acquire(take) {
      const reserved = await sql.reserve();
      // A connection that comes back inside a transaction is closed.
      return take(reserved as unknown as Sql, (discard) => {
        if (discard) reserved.cancel().catch(() => {});
        reserved.release();
      });
    },
  };
  const wrap = (client: Sql, giveBack?: GiveBack): PostgresJsConnection => new PostgresJsConnection(client, giveBack);
  return sqlStore(pooledDriver(pool, { wrap }), postgresDialect(options));
}
