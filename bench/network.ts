import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';
import { connect as connectAmqp } from 'amqplib';
import pg from 'pg';
import type { Message } from './workload.js';

export interface DelayProxy {
  port: number;
  /** The mean time of `select 1` through it, with nothing else running. */
  roundTripMs: number;
  close(): void;
}

/** Holds whatever a client sends for a timer of 1 ms. */
export async function startDelayProxy(serverUrl: string): Promise<DelayProxy> {
  const url = new URL(serverUrl);
  const target = { host: '127.0.0.1', port: Number(url.port), noDelay: true };
  const server = createServer({ noDelay: true }, (client) => {
    const upstream = connect(target);
    client.on('data', (chunk) => setTimeout(() => upstream.write(chunk), 1));
    client.on('error', () => {}).on('close', () => setTimeout(() => upstream.destroy(), 1));
    upstream.on('error', () => client.destroy()).pipe(client);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;

  url.port = String(port);
  const probe = new pg.Client(url.href);
  await probe.connect();
  const startedAt = performance.now();
  for (let trip = 0; trip < 200; trip++) await probe.query('select 1');
  const roundTripMs = (performance.now() - startedAt) / 200;
  await probe.end();
  return { port, roundTripMs, close: () => void server.close() };
}

/** Persistent messages in a new durable classic queue. */
export async function fillQueue(
  url: string,
  queue: string,
  count: number,
  messageAt: (index: number) => Message,
): Promise<void> {
  const connection = await connectAmqp(url);
  const channel = await connection.createConfirmChannel();
  await channel.deleteQueue(queue);
  await channel.assertQueue(queue, { durable: true });
  for (let index = 0; index < count; index++) {
    const message = messageAt(index);
    channel.sendToQueue(queue, Buffer.from(JSON.stringify(message)), { persistent: true, messageId: message.id });
    if (index % 5000 === 0) await channel.waitForConfirms();
  }
  await channel.waitForConfirms();
  await connection.close();
}
