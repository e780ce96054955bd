import type { ClientBase, Pool, PoolClient } from 'pg';
import { OncewardError } from '../core/errors.js';
import type { Store } from '../core/store.js';
import { isPgPool, type PgOptions, pgPool, storeOnPg } from './drivers/pg/store.js';

export type PgStoreOptions = PgOptions;

/** A store in the application's PostgreSQL database. The pool stays the application's, and is never ended. */
export function pgStore(pool: Pool, options: PgStoreOptions = {}): Store<PoolClient, ClientBase> {
  // The value is not shown, since it may be a URL with a password.
  if (!isPgPool(pool))
    throw new OncewardError('INVALID_OPTION', 'pgStore needs a pool: pgStore(new pg.Pool({ connectionString })).');
  return storeOnPg(pgPool(pool), options);
}
