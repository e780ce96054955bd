// A service's process. It is told its setting as an argument, says when it is ready, and ends on any message.
import { createOnce, type Once } from 'onceward';
import { BROKERS, type Broker } from '../brokers.js';
import { DATABASES, type Queryable } from '../databases.js';
import { INTACT, type Parts, SABOTAGES } from './sabotage.js';
import type { Setting } from './setting.js';
import { startShop } from './shop.js';
import { startWarehouse } from './warehouse.js';

export interface Service {
  readonly setting: Setting;
  readonly once: Once<Queryable>;
  readonly broker: Broker;
  readonly parts: Parts;
  sql(tx: Queryable, text: string, ...values: unknown[]): Promise<unknown>;
}

process.on('disconnect', () => process.exit(1));

const setting: Setting = JSON.parse(process.argv[2] ?? '');
const database = DATABASES[setting.database];
const parts = { ...INTACT, ...(setting.without && SABOTAGES[setting.without]) };
const store = parts.store(database.open(setting.databaseUrl).store);
const once = createOnce({ name: setting.service, store });
await once.migrate();

await (setting.service === 'shop' ? startShop : startWarehouse)({
  setting,
  once,
  parts,
  broker: BROKERS[setting.broker],
  sql: (tx, text, ...values) => tx.query(database.dialect(text), values),
});
process.on('message', () => once.close().then(() => process.exit(0)));
process.send?.('ready');
