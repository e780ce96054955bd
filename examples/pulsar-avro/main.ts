import { createRequire } from 'node:module';
import avro from 'avsc';
import { createOnce, subscribe } from 'onceward';
import { pulsarSource } from 'onceward/pulsar';
import { sqliteStore } from 'onceward/sqlite';
import { z } from 'zod';

// An Avro order is sent twice, so Pulsar gives it two message ids. It is booked once.
// Needs `npm install --no-save pulsar-client`, and PULSAR_URL unless a broker is at 127.0.0.1:6650.

const Pulsar = createRequire(import.meta.url)('pulsar-client');
const client = new Pulsar.Client({ serviceUrl: process.env.PULSAR_URL ?? 'pulsar://127.0.0.1:6650', log() {} });

const Order = avro.Type.forSchema({
  type: 'record',
  name: 'Order',
  fields: [
    { name: 'orderId', type: 'string' },
    { name: 'customer', type: 'string' },
    { name: 'cents', type: 'int' },
  ],
});
const topic = `orders-${Date.now()}`;
const schema = { schemaType: 'Avro', schema: JSON.stringify(Order.schema()) };

const once = createOnce({ name: 'orders', store: sqliteStore(':memory:') });
await once.migrate();
await once.transaction((tx) => tx.exec('create table orders (id text, customer text, cents integer)'));

const book = once.atomic('book', {
  input: z.object({ orderId: z.string(), customer: z.string(), cents: z.int() }),
  key: (order) => order.orderId,
  handle: ({ orderId, customer, cents }, { tx }) => {
    tx.prepare('insert into orders values (?, ?, ?)').run(orderId, customer, cents);
  },
});

const orders = [
  { orderId: 'order-1', customer: 'c-1', cents: 1999 },
  { orderId: 'order-1', customer: 'c-1', cents: 1999 },
  { orderId: 'order-2', customer: 'c-1', cents: 500 },
];
const allHandled = new Promise<void>((resolve) => {
  let handled = 0;
  subscribe('outcome', ({ key, status }) => {
    console.log(`${key}: ${status}`);
    if (++handled === orders.length) resolve();
  });
});

await once.consume(pulsarSource({ client, topic, subscription: 'booking', schema }), book, {
  // avsc gives an instance of a class of its own, and an input is plain data.
  decode: (body) => ({ ...Order.fromBuffer(body) }),
});

const producer = await client.createProducer({ topic, schema });
for (const order of orders) await producer.send({ data: Order.toBuffer(order), partitionKey: order.customer });
await allHandled;

console.log(
  await once.transaction((tx) => tx.prepare('select count(*) as orders, sum(cents) as cents from orders').get()),
);
await once.close();
await client.close();
