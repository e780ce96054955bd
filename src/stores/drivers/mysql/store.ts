import type { Store } from '../../../core/store.js';
import { mysqlDialect } from '../../dialects/mysql/dialect.js';
import type { ServerOptions } from '../../sql/dialect.js';
import { sqlStore } from '../../sql/store.js';
import { type ClientPool, type GiveBack, pooledDriver } from '../pooled.js';
import { MysqlConnection, type Wire } from './connection.js';

export function storeOnMysql<Client>(
  pool: ClientPool<Client>,
  wireOf: (client: Client) => Wire<Client>,
  options: ServerOptions,
): Store<Client> {
  const wrap = (client: Client, giveBack?: GiveBack): MysqlConnection<Client> =>
    new MysqlConnection(wireOf(client), giveBack);
  return sqlStore(pooledDriver(pool, { wrap }), mysqlDialect(options));
}
