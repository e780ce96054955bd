import type { EventEmitter } from 'node:events';
import type { Store } from '../../../core/store.js';
import type { ServerOptions } from '../../sql/dialect.js';
import { GUARD } from '../../transactional/driver.js';
import type { Row } from '../../transactional/tables.js';
import { textOf } from '../lending.js';
import type { ClientPool } from '../pooled.js';
import type { Wire } from './connection.js';
import { storeOnMysql } from './store.js';

// MariaDB's own connector, as far as Prisma's adapter uses it.

type Ask = (...args: unknown[]) => Promise<unknown>;

export interface MariadbClient extends Pick<EventEmitter, 'on' | 'off'> {
  readonly info: { status: number };
  query: Ask;
  execute: Ask;
  release(): Promise<unknown>;
  destroy(): void;
}

export interface MariadbPool {
  getConnection(): Promise<MariadbClient>;
  taskQueueSize(): number;
}

export function mariadbPool(pool: MariadbPool, capacity: number): ClientPool<MariadbClient> {
  return {
    identity: pool,
    capacity,
    get waiting() {
      return pool.taskQueueSize();
    },
    async acquire(take) {
      const client = await pool.getConnection();
      return take(client, (discard) => (discard ? client.destroy() : void client.release().catch(() => {})));
    },
  };
}

export const storeOnMariadb = (pool: ClientPool<MariadbClient>, options: ServerOptions): Store<MariadbClient> =>
  storeOnMysql(pool, wireOf, options);

function wireOf(client: MariadbClient): Wire<MariadbClient> {
  const methods = { query: client.query.bind(client), execute: client.execute.bind(client) };
  const statusNow = (): number => client.info.status;
  return {
    client,
    methods,
    async send(sql) {
      const result = await methods.query({
        sql,
        rowsAsArray: false,
        nestTables: false,
        metaAsArray: false,
        namedPlaceholders: false,
      });
      return Array.isArray(result)
        ? (result as Row[])
        : { affectedRows: Number((result as Row).affectedRows), status: statusNow() };
    },
    handle(guard, turnstile) {
      const guarded =
        (send: Ask): Ask =>
        async (...args) =>
          turnstile.pass(guard, textOf(args) ?? '', () => send(...args), statusNow);
      return {
        [GUARD]: guard,
        query: guarded(methods.query),
        execute: guarded(methods.execute),
      } as unknown as MariadbClient;
    },
  };
}
