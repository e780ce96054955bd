import type { Client, Pool, PoolClient } from 'pg';
import type { Store } from '../../../core/store.js';
import { postgresDialect } from '../../dialects/postgres/dialect.js';
import type { ServerOptions } from '../../sql/dialect.js';
import { sqlStore } from '../../sql/store.js';
import { type ClientKind, type ClientPool, pooledDriver } from '../pooled.js';
import { PgConnection } from './connection.js';
import { Statements } from './statements.js';

export interface PgOptions extends ServerOptions {
  /** On PostgreSQL: prepares the writes that handlers repeat, unless a pooler is in between. Default: true. */
  prepare?: boolean | undefined;
}

const statementsByClient = new WeakMap<PoolClient, Statements | undefined>();

export const isPgPool = (pool: unknown): pool is Pool => typeof (pool as Pool | undefined)?.waitingCount === 'number';

/** For a pool that is not pg's own, and cannot be told to discard a client. */
export const endPg = (client: PoolClient): void => void (client as unknown as Client).end();

export function pgPool(pool: Pool): ClientPool<PoolClient> {
  return {
    identity: pool,
    capacity: pool.options.max,
    get waiting() {
      return pool.waitingCount;
    },
    acquire: (take) =>
      new Promise((resolve, reject) => {
        pool.connect((error, client) => {
          if (!client) return reject(error);
          if ('connection' in client) return resolve(take(client, (discard) => client.release(discard)));
          (client as PoolClient).release();
          reject(new Error("pg-native is not supported; use pg's own Pool"));
        });
      }),
    // Without a listener, a restart of the server would end the process through the pool's idle connections.
    listen(onError) {
      pool.on('error', onError);
      return () => pool.off('error', onError);
    },
  };
}

async function prepare(connection: PgConnection, client: PoolClient): Promise<void> {
  if (!statementsByClient.has(client)) {
    const [server] = await connection.query('select pg_backend_pid() as pid');
    statementsByClient.set(client, Statements.of(client, Number(server?.pid)));
  }
  connection.prepareWith(statementsByClient.get(client));
}

export function storeOnPg(pool: ClientPool<PoolClient>, options: PgOptions): Store<PoolClient> {
  const kind: ClientKind<PoolClient, PgConnection> = {
    wrap: (client, giveBack) => new PgConnection(client, giveBack),
    ...(options.prepare !== false && { prepare }),
  };
  return sqlStore(pooledDriver(pool, kind), postgresDialect(options));
}
