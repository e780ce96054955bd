import type { Connection as CallbackConnection, Pool as CallbackPool } from 'mysql2';
import type { Connection, Pool, PoolConnection } from 'mysql2/promise';
import { OncewardError } from '../core/errors.js';
import type { Store } from '../core/store.js';
import { clientBeneath, findMysql2Pool, mysql2Pool, storeOnMysql2 } from './drivers/mysql/mysql2.js';
import { presented } from './orms/presented.js';
import type { ServerOptions } from './sql/dialect.js';

export type MysqlStoreOptions = ServerOptions;

/** A store in the application's MySQL or MariaDB database. The pool stays the application's, and is never ended. */
export function mysqlStore(
  pool: Pool | CallbackPool,
  options: MysqlStoreOptions = {},
): Store<PoolConnection, Connection | CallbackConnection> {
  const found = findMysql2Pool(pool);
  if (!found) throw new OncewardError('INVALID_OPTION', 'mysqlStore needs a pool: mysqlStore(mysql.createPool(url)).');
  return presented(storeOnMysql2(mysql2Pool(found), options), {
    lend: (client, use) => use(client.promise() as PoolConnection),
    reach: (tx, use) => use(clientBeneath(tx)),
  });
}
