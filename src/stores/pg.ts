import type { ClientBase, Pool, PoolClient } from 'pg';
import type { Store } from '../core/store.js';
import { type PostgresOptions, postgresDialect } from './dialects/postgres/dialect.js';
import { pgDriver } from './drivers/pg/driver.js';
import { sqlStore } from './sql/store.js';

export interface PgStoreOptions extends PostgresOptions {
  /** Prepares the writes that handlers repeat, unless a pooler is in between. Default: true. */
  prepare?: boolean | undefined;
}

/** A store in the application's PostgreSQL database. The pool stays the application's, and is never ended. */
export function pgStore(pool: Pool, options: PgStoreOptions = {}): Store<PoolClient, ClientBase> {
  return sqlStore(pgDriver(pool, options.prepare ?? true), postgresDialect(options));
}
