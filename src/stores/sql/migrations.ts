import { OncewardError } from '../../core/errors.js';
import { invalidOption } from '../../core/options.js';
import type { Dialect } from './dialect.js';
import type { Queryable } from './driver.js';

async function schemaVersion(db: Queryable, dialect: Dialect): Promise<number> {
  if (!(await dialect.hasMigrationsTable(db))) return 0;
  const [row] = await db.query(`select max(version) as version from ${dialect.table('migrations')}`);
  const version = Number(row?.version ?? 0);
  const known = dialect.migrations.length;
  if (version <= known) return version;
  throw new OncewardError(
    'SCHEMA_TOO_NEW',
    `onceward's tables are at version ${version}, and this release knows only ${known}. Run \`npm update onceward\`, or deploy the release that migrated them.`,
  );
}

export async function requireCurrentSchema(db: Queryable, dialect: Dialect): Promise<void> {
  const version = await schemaVersion(db, dialect);
  if (version === dialect.migrations.length) return;
  throw new OncewardError(
    'SCHEMA_MISSING',
    version === 0
      ? "onceward's tables are missing. Run `await once.migrate()`, or apply the SQL from `once.migrationSql()`."
      : `onceward's tables are out of date. Run \`await once.migrate()\`, or apply the SQL from \`once.migrationSql({ from: ${version} })\`.`,
  );
}

/** Needs the migrations lock. With nothing to do it runs no DDL, and so needs no right to. */
export async function migrate(db: Queryable, dialect: Dialect): Promise<void> {
  const sql = migrationSql(dialect, await schemaVersion(db, dialect));
  if (sql) await db.script(sql);
}

export function migrationSql(dialect: Dialect, from: number): string {
  const known = dialect.migrations.length;
  if (!Number.isInteger(from) || from < 0 || from > known)
    throw invalidOption('from', `a version from 0 to ${known}`, from);
  return dialect.migrations
    .map((sql, index) => `-- onceward, version ${index + 1}\n${sql.trim()}\n`)
    .slice(from)
    .join('\n');
}
