import type { ClientBase, Pool, PoolClient } from 'pg';
import { OncewardError } from '../../../core/errors.js';
import type { Driver } from '../../sql/driver.js';
import { PgConnection } from './connection.js';
import { PoolWatch } from './pool-watch.js';
import { Statements } from './statements.js';

const statementsByClient = new WeakMap<PoolClient, Statements | undefined>();

export function pgDriver(pool: Pool, prepare: boolean): Driver<PoolClient, ClientBase> {
  // The value is not shown, since it may be a URL with a password.
  if (typeof pool?.waitingCount !== 'number') {
    throw new OncewardError('INVALID_OPTION', 'pgStore needs a pool: pgStore(new pg.Pool({ connectionString })).');
  }
  const watch = PoolWatch.of(pool);
  let connecting = 0;

  function checkOut(): Promise<[PgConnection, PoolClient]> {
    return new Promise((resolve, reject) => {
      connecting++;
      watch.connecting++;
      // With a callback, so that the client is never without a listener for its errors.
      pool.connect((error, client) => {
        connecting--;
        watch.connecting--;
        if (!client) return reject(error);
        if (!('connection' in client)) {
          (client as PoolClient).release();
          return reject(new Error("pg-native is not supported; use pg's own Pool"));
        }
        const connection = new PgConnection(client, (discard) => {
          watch.release(connection);
          client.release(discard);
        });
        watch.hold(connection);
        resolve([connection, client]);
      });
    });
  }

  return {
    capacity: pool.options.max,

    get isWanted() {
      return pool.waitingCount > connecting;
    },

    async connect() {
      const [connection, client] = await checkOut();
      if (!prepare) return connection;
      if (!statementsByClient.has(client)) {
        const [server] = await connection.query('select pg_backend_pid() as pid').catch((error: unknown) => {
          connection.release(true);
          throw error;
        });
        statementsByClient.set(client, Statements.of(client, Number(server?.pid)));
      }
      connection.prepareWith(statementsByClient.get(client));
      return connection;
    },

    adopt: (tx) => new PgConnection(tx as PoolClient),

    // Without a listener, a restart of the server would end the process through the pool's idle connections.
    open(onConnectionLost) {
      pool.on('error', onConnectionLost);
      return () => pool.off('error', onConnectionLost);
    },
  };
}
