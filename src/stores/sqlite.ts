import type { Database } from 'better-sqlite3';
import { invalidOption } from '../core/options.js';
import type { Store } from '../core/store.js';
import { sqliteDialect } from './dialects/sqlite/dialect.js';
import { sqliteDriver } from './drivers/sqlite/driver.js';
import { sqlStore } from './sql/store.js';
import type { TableOptions } from './transactional/backend.js';

export type SqliteStoreOptions = TableOptions;

/**
 * A store in a SQLite file, or in `':memory:'` for tests. It opens a connection of its own, so that a rollback
 * never takes unrelated writes with it. The application's other writes go through `once.transaction`.
 */
export function sqliteStore(path: string, options: SqliteStoreOptions = {}): Store<Database> {
  // SQLite takes an empty name to mean a temporary file, which would forget every key at exit.
  if (typeof path !== 'string' || path.trim() === '')
    throw invalidOption('The path', "a file name or ':memory:'", path);
  return sqlStore(sqliteDriver(path), sqliteDialect(options));
}
