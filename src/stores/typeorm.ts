import type { DataSource, EntityManager, QueryRunner } from 'typeorm';
import { OncewardError } from '../core/errors.js';
import type { Store } from '../core/store.js';
import { findMysql2Pool, mysql2Pool, storeOnMysql2 } from './drivers/mysql/mysql2.js';
import { isPgPool, type PgOptions, pgPool, storeOnPg } from './drivers/pg/store.js';
import { presented, unsupported, unusedDepth } from './orms/presented.js';
import { notInTransaction } from './transactional/faults.js';

export type TypeormStoreOptions = PgOptions;

/** A store in the database of a TypeORM data source. `tx` is the transaction's entity manager. */
export function typeormStore(
  dataSource: DataSource,
  given: TypeormStoreOptions = {},
): Store<EntityManager, EntityManager | QueryRunner> {
  if (!dataSource?.isInitialized) {
    throw new OncewardError(
      'INVALID_OPTION',
      'typeormStore needs a data source after `await dataSource.initialize()`.',
    );
  }
  const isolation = dataSource.options.isolationLevel?.toLowerCase() as PgOptions['isolation'];
  const options = { isolation, ...given };

  const over = <Client>(store: Store<Client>): Store<EntityManager, EntityManager | QueryRunner> =>
    presented(store, {
      lend(databaseConnection, use) {
        const runner = dataSource.createQueryRunner();
        Object.assign(runner, { databaseConnection, isTransactionActive: true, transactionDepth: unusedDepth() });
        return use(runner.manager);
      },
      async reach(tx, use) {
        const runner = ('queryRunner' in tx ? tx.queryRunner : tx) as
          | (QueryRunner & { databaseConnection: Client })
          | undefined;
        if (!runner?.isTransactionActive || runner.isReleased) throw notInTransaction();
        return use(runner.databaseConnection);
      },
    });

  const { master, pool } = dataSource.driver as { master?: unknown; pool?: unknown };
  if (isPgPool(master)) return over(storeOnPg(pgPool(master), options));
  const mysql = findMysql2Pool(pool);
  if (mysql) return over(storeOnMysql2(mysql2Pool(mysql), options));
  throw unsupported(
    'data source',
    'PostgreSQL, or MySQL without replication. On SQLite, TypeORM runs all queries in whichever transaction is open',
  );
}
