import type { Store } from '../../core/store.js';
import { MOST_CONTENTIONS } from '../transactional/backend.js';
import type { Connection, Driver } from '../transactional/driver.js';
import { transactionalStore } from '../transactional/store.js';
import type { Queryable } from './connection.js';
import type { Dialect } from './dialect.js';
import { SAVEPOINT } from './fragments.js';
import { SqlTables } from './tables.js';

export function sqlStore<Tx, Joinable, Db extends Queryable>(
  driver: Driver<Tx, Joinable, Connection<Tx> & NoInfer<Db>>,
  dialect: Dialect<Db>,
): Store<Tx, Joinable> {
  const { syntax, migrations } = dialect;
  const migrationSql = (from: number): string =>
    migrations
      .map((sql, index) => `-- onceward, version ${index + 1}\n${sql.trim()}\n`)
      .slice(from)
      .join('\n');
  return transactionalStore<Tx, Joinable, Connection<Tx> & Db>(driver, {
    ...dialect,
    version: migrations.length,
    mostContentions: MOST_CONTENTIONS,
    hasSavepoints: true,
    address: () => syntax.table('outbox'),
    migrationSql,
    tables: (db) => new SqlTables(db, syntax),
    async versionOf(db) {
      if (!(await dialect.hasMigrationsTable(db))) return 0;
      const [row] = await db.query(`select max(version) as version from ${syntax.table('migrations')}`);
      return Number(row?.version ?? 0);
    },
    migrate: async (db, from) => void (await db.script(migrationSql(from))),
    async undo(db, savepoint) {
      await db.script(`${SAVEPOINT.rollBack(savepoint)};\n${SAVEPOINT.release(savepoint)}`);
    },
  });
}
