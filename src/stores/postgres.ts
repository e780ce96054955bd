import type { Sql, TransactionSql } from 'postgres';
import { OncewardError } from '../core/errors.js';
import type { Store } from '../core/store.js';
import { isPostgresJs, storeOnPostgresJs } from './drivers/postgres-js/store.js';
import type { ServerOptions } from './sql/dialect.js';

export type PostgresStoreOptions = ServerOptions;

/** A store in the application's PostgreSQL database, through postgres.js. `sql` is never ended. */
export function postgresStore<Types extends Record<string, unknown>>(
  sql: Sql<Types>,
  options: PostgresStoreOptions = {},
): Store<TransactionSql<Types>> {
  if (!isPostgresJs(sql)) throw new OncewardError('INVALID_OPTION', 'postgresStore needs what postgres(url) returns.');
  return storeOnPostgresJs(sql, options) as Store<unknown> as Store<TransactionSql<Types>>;
}
