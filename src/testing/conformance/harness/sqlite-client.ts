import type { Database } from 'better-sqlite3';
import type { OwnTransaction } from './harness.js';
import type { Row } from './rows.js';

export async function sqliteSql(db: Database, text: string, parameters: unknown[] = []): Promise<Row[]> {
  const statement = db.prepare<unknown[], Row>(text);
  if (statement.reader) return statement.all(parameters);
  statement.run(parameters);
  return [];
}

export function sqliteBegin(db: Database): OwnTransaction<Database> {
  return { tx: db.exec('begin immediate'), end: async (how) => void db.exec(how) };
}
