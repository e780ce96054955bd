import type { Database } from 'better-sqlite3';
import {
  type DatabaseConnection,
  type Dialect,
  Kysely,
  type KyselyConfig,
  MysqlDialect,
  type MysqlPool,
  PostgresDialect,
  type PostgresDialectConfig,
  type PostgresPool,
  type SqliteDatabase,
  SqliteDialect,
  Transaction,
} from 'kysely';
import type { PoolClient } from 'pg';
import type { Store } from '../core/store.js';
import { findMysql2Pool, hangUp, mysql2Pool, storeOnMysql2 } from './drivers/mysql/mysql2.js';
import { endPg, isPgPool, type PgOptions, pgPool, storeOnPg } from './drivers/pg/store.js';
import type { ClientPool } from './drivers/pooled.js';
import { isBetterSqlite3, storeOnBorrowedSqlite } from './drivers/sqlite/borrowed.js';
import { clientOf, remember, throughKysely } from './orms/kysely-clients.js';
import { presented, unsupported } from './orms/presented.js';
import { notInTransaction } from './transactional/faults.js';

/** Kysely does not show its `log` and `cursor`, so handlers' queries get them only from here. */
export interface KyselyStoreOptions
  extends PgOptions,
    Pick<KyselyConfig, 'log'>,
    Pick<PostgresDialectConfig, 'cursor'> {}

interface Kind<Client> {
  readonly pool: Omit<ClientPool<Client>, 'acquire'>;
  readonly method: 'query' | 'prepare';
  clients(): Iterable<Client>;
  close(client: Client): void;
  store(pool: ClientPool<Client>, options: PgOptions): Store<Client>;
  /** A dialect that only ever uses this client. */
  dialect(client: Client): Dialect;
}

const unreleased = <Client extends { query: unknown }>({ query }: Client): never => ({ query, release() {} }) as never;

/** A store in the database of a Kysely instance, given with the pool that its dialect has. `tx` is Kysely's own transaction. */
export function kyselyStore<DB>(
  db: Kysely<DB>,
  pool: PostgresPool | MysqlPool | SqliteDatabase,
  options: KyselyStoreOptions = {},
): Store<Transaction<DB>> {
  if (typeof db?.getExecutor !== 'function' || db.isTransaction) throw unsupported('value', 'a Kysely instance');
  if (isPgPool(pool)) {
    return over<DB, PoolClient>(db, options, {
      pool: pgPool(pool),
      method: 'query',
      clients: () => (pool as unknown as { _clients: PoolClient[] })._clients,
      close: endPg,
      store: storeOnPg,
      dialect: (client) =>
        new PostgresDialect({ ...options, pool: { connect: async () => unreleased(client) } as never }),
    });
  }
  const mysql = findMysql2Pool(pool);
  if (mysql) {
    return over(db, options, {
      pool: mysql2Pool(mysql),
      method: 'query',
      clients: () => mysql._allConnections.toArray(),
      close: hangUp,
      store: storeOnMysql2,
      dialect: (client) =>
        new MysqlDialect({ pool: { getConnection: (take) => take(null, unreleased(client)), end() {} } }),
    });
  }
  if (!isBetterSqlite3(pool))
    throw unsupported(
      'Kysely instance',
      'the pool of pg or mysql2, or the database of better-sqlite3, that its dialect has',
    );
  return over<DB, Database>(db, options, {
    pool: { identity: pool, capacity: 1, waiting: 0 },
    method: 'prepare',
    clients: () => [pool],
    close() {},
    store: storeOnBorrowedSqlite,
    dialect: (database) => new SqliteDialect({ database }),
  });
}

function over<DB, Client extends object>(
  db: Kysely<DB>,
  options: KyselyStoreOptions,
  kind: Kind<Client>,
): Store<Transaction<DB>> {
  const executor = db.getExecutor();
  const find = (connection: DatabaseConnection): Client => clientOf(connection, kind.clients, kind.method);
  const pool = Object.assign(Object.create(kind.pool), { acquire: throughKysely(executor, find, kind.close) });
  return presented(kind.store(pool, options), {
    lend(client, use) {
      const dialect = kind.dialect(client);
      // The queries are compiled by the application's own executor, with its plugins.
      dialect.createQueryCompiler = () => undefined as never;
      const config = { dialect, ...(options.log && { log: options.log }) };
      const lent = new Kysely(config).getExecutor();
      const provideConnection: typeof lent.provideConnection = (consumer) =>
        lent.provideConnection((connection) => {
          remember(connection, client);
          return consumer(connection);
        });
      return use(
        new Transaction<DB>({
          config,
          dialect,
          driver: dialect.createDriver(),
          executor: executor.withConnectionProvider({ provideConnection }),
        }),
      );
    },
    async reach(tx, use) {
      if (!tx.isTransaction) throw notInTransaction();
      // Wrapped, since Kysely would hold the connection until the call had ended.
      const { call } = await tx.getExecutor().provideConnection(async (connection) => {
        const started = use(find(connection));
        started.catch(() => {});
        return { call: started };
      });
      return call;
    },
  });
}
