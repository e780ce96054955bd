import type { Database, Statement } from 'better-sqlite3';

const MOST_STATEMENTS = 100;

const statementsByDatabase = new WeakMap<Database, Map<string, Statement>>();

/** A shared statement. Nobody may bind it, change its modes or iterate over it. */
export function prepared(db: Database, sql: string): Statement {
  const statements = statementsByDatabase.get(db) ?? new Map<string, Statement>();
  let statement = statements.get(sql);
  if (!statement) {
    // Some statements differ with the number of rows, so there is no end to them.
    if (statements.size >= MOST_STATEMENTS) statements.clear();
    statement = db.prepare(sql);
    statementsByDatabase.set(db, statements.set(sql, statement));
  }
  return statement;
}

export function forgetStatements(db: Database): void {
  statementsByDatabase.delete(db);
}
