import type { Store } from '../core/store.js';
import { clientBeneath, findMysql2Pool, mysql2Pool, storeOnMysql2 } from './drivers/mysql/mysql2.js';
import { isPgPool, type PgOptions, pgPool, storeOnPg } from './drivers/pg/store.js';
import { isPostgresJs, storeOnPostgresJs } from './drivers/postgres-js/store.js';
import { presented, unsupported, unusedDepth } from './orms/presented.js';
import { notInTransaction } from './transactional/faults.js';

export type DrizzleStoreOptions = PgOptions;

interface Drizzle {
  transaction(work: (tx: unknown) => Promise<unknown>): unknown;
}

/** What `db.transaction` hands over, with the application's schema. */
export type DrizzleTransaction<Db extends Drizzle> = Parameters<Parameters<Db['transaction']>[0]>[0];

/** What Drizzle's sessions and transactions have beyond their published types. */
interface Insides {
  readonly $client: unknown;
  readonly dialect: unknown;
  readonly nestedIndex?: number;
  readonly session: { client: object; schema: unknown; mode?: unknown };
}

type TransactionClass = new (...args: never[]) => object;

/** A store in the database of a Drizzle instance. `tx` is Drizzle's own transaction. */
export function drizzleStore<Db extends Drizzle>(
  db: Db,
  options: DrizzleStoreOptions = {},
): Store<DrizzleTransaction<Db>> {
  const { $client: pool, dialect, session } = (db ?? {}) as unknown as Insides;

  /** Each class is loaded only where it is used, since each imports its driver. */
  function over<Client extends object>(
    store: Store<Client>,
    load: () => Promise<TransactionClass>,
    toDrizzle = (client: Client): object => client,
    fromDrizzle = (client: object): Client => client as Client,
  ): Store<DrizzleTransaction<Db>> {
    let Transaction: TransactionClass | undefined;
    return presented<Client, object, Insides>(store, {
      async lend(client, use): Promise<never> {
        Transaction ??= await load();
        const lent = Object.assign(Object.create(session), { client: toDrizzle(client) });
        return use(
          Reflect.construct(Transaction, [dialect, lent, session.schema, unusedDepth(), session.mode]),
        ) as never;
      },
      reach: (tx, use) =>
        tx.nestedIndex === undefined ? Promise.reject(notInTransaction()) : use(fromDrizzle(tx.session.client)),
    }) as never;
  }

  const mysql = findMysql2Pool(pool);
  if (mysql) {
    const load = async () => (await import('drizzle-orm/mysql2')).MySql2Transaction;
    return over(storeOnMysql2(mysql2Pool(mysql), options), load, (client) => client.promise(), clientBeneath);
  }
  if (isPgPool(pool))
    return over(
      storeOnPg(pgPool(pool), options),
      async () => (await import('drizzle-orm/node-postgres')).NodePgTransaction,
    );
  if (isPostgresJs(pool))
    return over(
      storeOnPostgresJs(pool, options),
      async () => (await import('drizzle-orm/postgres-js')).PostgresJsTransaction,
    );
  throw unsupported(
    'Drizzle instance',
    'a pool of node-postgres or mysql2, or postgres.js. Its SQLite transactions are not supported; use sqliteStore',
  );
}
