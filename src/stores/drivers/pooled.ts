import type { Connection, Driver } from '../transactional/driver.js';
import { PoolWatch, type Watched } from './pool-watch.js';

export type GiveBack = (discard: boolean) => void;

/** The application's pool, whichever library keeps it. */
export interface ClientPool<Client> {
  /** The same for every store on this pool. */
  readonly identity: object;
  readonly capacity: number;
  /** Requests for a client that it cannot serve yet, ours included. */
  readonly waiting: number;
  /** Calls `take` in the tick in which the client leaves the pool, so that its errors always have a listener. */
  acquire<T>(take: (client: Client, giveBack: GiveBack) => T): Promise<T>;
  /** Hears of idle clients that break. Returns a function that stops. */
  listen?(onError: (error: unknown) => void): () => void;
}

export interface ClientKind<Client, C> {
  /** Without `giveBack` the client is the caller's own. */
  wrap(client: Client, giveBack?: GiveBack): C;
  /** Runs before a connection from the pool is used. */
  prepare?(connection: C, client: Client): Promise<void>;
}

export function pooledDriver<Client, C extends Connection<Client> & Watched>(
  pool: ClientPool<Client>,
  kind: ClientKind<Client, C>,
): Driver<Client, Client, C> {
  const watch = PoolWatch.of(pool);
  let connecting = 0;

  async function checkOut(): Promise<[C, Client]> {
    connecting++;
    watch.connecting++;
    try {
      return await pool.acquire((client, giveBack): [C, Client] => {
        const connection = kind.wrap(client, (discard) => {
          watch.release(connection);
          giveBack(discard);
        });
        watch.hold(connection);
        return [connection, client];
      });
    } finally {
      connecting--;
      watch.connecting--;
    }
  }

  return {
    get capacity() {
      return pool.capacity;
    },
    get isWanted() {
      return pool.waiting > connecting;
    },
    async connect() {
      const [connection, client] = await checkOut();
      try {
        await kind.prepare?.(connection, client);
        return connection;
      } catch (error) {
        connection.release(true);
        throw error;
      }
    },
    adopt: (tx) => kind.wrap(tx),
    open: (onConnectionLost) => pool.listen?.(onConnectionLost) ?? (() => {}),
  };
}
