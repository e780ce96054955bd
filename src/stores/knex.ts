import type { Knex } from 'knex';
import type { Store } from '../core/store.js';
import { hangUp, storeOnMysql2 } from './drivers/mysql/mysql2.js';
import { endPg, type PgOptions, storeOnPg } from './drivers/pg/store.js';
import type { ClientPool } from './drivers/pooled.js';
import { storeOnBorrowedSqlite } from './drivers/sqlite/borrowed.js';
import { presented, unsupported } from './orms/presented.js';
import { controlRefused, notInTransaction, transactionEnded } from './transactional/faults.js';

export type KnexStoreOptions = PgOptions;

/** A store in the database of a Knex instance. `tx` is Knex's own transaction. */
export function knexStore(knex: Knex, options: KnexStoreOptions = {}): Store<Knex.Transaction> {
  const driverName = knex?.isTransaction ? undefined : knex?.client?.driverName;
  if (driverName === 'pg') return over(knex, storeOnPg(poolOf(knex, endPg), options));
  if (driverName === 'mysql2') return over(knex, storeOnMysql2(poolOf(knex, hangUp), options));
  if (driverName === 'better-sqlite3') return over(knex, storeOnBorrowedSqlite(poolOf(knex), options));
  throw unsupported('Knex instance', "the client 'pg', 'mysql2' or 'better-sqlite3'");
}

function poolOf<Client extends object>({ client: owner }: Knex, close?: (client: Client) => void): ClientPool<Client> {
  return {
    identity: owner,
    capacity: owner.pool.max,
    get waiting() {
      return owner.pool?.numPendingAcquires() ?? 0;
    },
    async acquire(take) {
      const client: Client = await owner.acquireConnection();
      return take(client, (discard) => {
        // The pool would only get rid of it, and so of its locks, when it is next asked for one.
        if (discard) close?.(Object.assign(client, { __knex__disposed: 'discarded by onceward' }));
        if (owner.pool) owner.releaseConnection(client);
      });
    },
  };
}

function over<Client>(knex: Knex, store: Store<Client>): Store<Knex.Transaction> {
  return presented(store, {
    async lend(connection, use): Promise<never> {
      const tx = await new Promise<Knex.Transaction>((resolve, reject) => {
        // Knex commits only when its callback returns a promise, and the transaction has begun already.
        const transaction = knex.client.transaction(resolve, { connection, userParams: knex.userParams });
        transaction.begin = async () => {};
        transaction.catch(reject);
      });
      const value = await use(tx);
      // Knex keeps the guard's refusal to itself.
      if (tx.isCompleted()) throw controlRefused();
      return value as never;
    },
    async reach(tx, use) {
      if (!tx.isTransaction) throw notInTransaction();
      const call = tx.client.acquireConnection().then((client: Client) => {
        if (tx.isCompleted()) throw transactionEnded();
        return use(client);
      });
      // SQLite refuses a COMMIT that comes too soon, and Knex would put the connection back with its transaction open.
      const { commit } = tx;
      tx.commit = ((value: unknown) => Promise.allSettled([call]).then(() => commit(value))) as typeof commit;
      return call;
    },
  });
}
