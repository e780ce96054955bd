import { randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { idempotency } from 'onceward/http';
import { listen } from '../http.js';
import { appendSql } from '../ledgers.js';
import type { Order } from '../orders.js';
import type { Service } from './main.js';

export interface Placed extends Order {
  readonly receipt: string;
}

/** Takes orders over HTTP, and relays their messages. */
export async function startShop({ setting, once, broker, parts, sql }: Service): Promise<void> {
  const route = idempotency(
    once,
    { effects: 'atomic', caller: ({ headers }) => parts.caller(String(headers.shopper)) },
    async (request, response, { tx, emit }) => {
      const order: Placed = { ...((await json(request)) as Order), receipt: randomUUID() };
      await sql(tx, 'update accounts set spent = spent + ? where shopper = ?', order.cents, order.shopper);
      await sql(tx, appendSql('orders'), order.id, order.receipt);
      emit('orders', order, { orderBy: order.shopper });
      if (order.card) emit('charges', order);
      response.writeHead(order.isDeclined ? 402 : 201).end(`${order.id} ${order.receipt}`);
    },
  );
  await listen(createServer(route), setting.port);
  await once.relay(parts.sink(await broker.sink(setting.brokerUrl)));
}
