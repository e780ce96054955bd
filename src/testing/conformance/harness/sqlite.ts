import { mkdtempSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Database } from 'better-sqlite3';
import { onTestFinished } from 'vitest';
import { sqliteStore } from '../../../stores/sqlite.js';
import type { StoreHarness } from './harness.js';
import { type SqlSetUp, sqlHarness } from './sql.js';
import { sqliteBegin, sqliteSql } from './sqlite-client.js';

export function temporaryFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), 'onceward-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** A new file, for one test. */
export function sqliteSetUp(): SqlSetUp<Database> & { path: string } {
  const Sqlite: typeof import('better-sqlite3') = createRequire(import.meta.url)('better-sqlite3');
  const path = join(temporaryFolder(), 'test.db');
  function open(): Database {
    const db = new Sqlite(path);
    onTestFinished(() => void db.close());
    return db;
  }
  const own = open().exec('pragma journal_mode = wal');
  return {
    path,
    store: (options) => sqliteStore(path, options),
    sql: sqliteSql,
    outside: (text, parameters) => sqliteSql(own, text, parameters),
    script: async (text) => void own.exec(text),
    begin: () => sqliteBegin(open()),
    notTransactions: () => [open()],
  };
}

/** The store behind the broker suite. */
export const sqliteHarness: StoreHarness = sqlHarness({ database: 'sqlite', create: sqliteSetUp });
