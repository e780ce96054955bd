import { createOnce, subscribe } from 'onceward';
import { sqliteStore } from 'onceward/sqlite';
import { defineCheckout, type Order, TABLES } from './checkout.js';
import { startProvider } from './provider.js';

// Reserves stock, charges a card and ships; a failure refunds. Run it with: npx tsx examples/checkout/main.ts

const provider = await startProvider();
const once = createOnce({ name: 'shop', store: sqliteStore(':memory:'), logger: false });
await once.migrate();
await once.transaction((tx) => tx.exec(`${TABLES} insert into stock values ('lamp', 3), ('rug', 0)`));
const checkout = defineCheckout(once, provider.url);
subscribe('unknown', ({ key, step }) =>
  console.log(`${key}: no answer to '${step}', so it is sent again with the same key`),
);

const lamp = { item: 'lamp', cents: 4000, card: 'good', country: 'DE' };
const orders: Order[] = [
  { ...lamp, id: 'order-1' },
  { ...lamp, id: 'order-1' },
  { ...lamp, id: 'order-2', card: 'slow' },
  { ...lamp, id: 'order-3', country: 'AQ' },
  { ...lamp, id: 'order-4', card: 'declined' },
  { ...lamp, id: 'order-5', item: 'rug' },
];
for (const order of orders) {
  const outcome = await checkout.attempt(order);
  const detail = 'value' in outcome ? outcome.value.charge.id : 'rejection' in outcome ? outcome.rejection.code : '';
  console.log(`${order.id}: ${outcome.status} ${detail}`);
}

const column = (sql: string): Promise<unknown[]> => once.transaction((tx) => tx.prepare(sql).pluck().all());
console.log(`\npayments: ${provider.payments.map(({ cents }) => cents).join(' ')}`);
console.log(`shipped: ${(await column('select order_id from shipments')).join(' ')}`);
console.log(`lamps left: ${await column("select units from stock where item = 'lamp'")}`);
await once.close();
provider.close();
