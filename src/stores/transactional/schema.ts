import { OncewardError } from '../../core/errors.js';
import { invalidOption } from '../../core/options.js';
import type { Backend } from './backend.js';

async function schemaVersion<C>(connection: C, backend: Backend<C>): Promise<number> {
  const [version, known] = [await backend.versionOf(connection), backend.version];
  if (version <= known) return version;
  throw new OncewardError(
    'SCHEMA_TOO_NEW',
    `onceward's tables are at version ${version}, and this release knows only ${known}. Run \`npm update onceward\`, or deploy the release that migrated them.`,
  );
}

export async function requireCurrentSchema<C>(connection: C, backend: Backend<C>): Promise<void> {
  const version = await schemaVersion(connection, backend);
  if (version === backend.version) return;
  throw new OncewardError(
    'SCHEMA_MISSING',
    version === 0
      ? "onceward's tables are missing. Run `await once.migrate()` or `onceward migrate`, or apply the SQL from `once.migrationSql()`."
      : `onceward's tables are out of date. Run \`await once.migrate()\` or \`onceward migrate\`, or apply the SQL from \`once.migrationSql({ from: ${version} })\`.`,
  );
}

/** Needs the migrations lock. With nothing to do it runs no DDL, and so needs no right to. */
export async function migrate<C>(connection: C, backend: Backend<C>): Promise<void> {
  const version = await schemaVersion(connection, backend);
  if (version < backend.version) await backend.migrate(connection, version);
}

export function migrationSql<C>(backend: Backend<C>, from: number): string {
  if (Number.isInteger(from) && from >= 0 && from <= backend.version) return backend.migrationSql(from);
  throw invalidOption('from', `a version from 0 to ${backend.version}`, from);
}
