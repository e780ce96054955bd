import { connect } from 'amqplib';
import { rabbitSource } from 'onceward/rabbitmq';
import type { Broker } from './broker.js';

/** Persistent messages in a durable classic queue. */
export const fill: Broker['fill'] = async ({ url, name }, chunks) => {
  const connection = await connect(url);
  const channel = await connection.createConfirmChannel();
  await channel.assertQueue(name, { durable: true });
  for (const chunk of chunks) {
    for (const message of chunk) {
      channel.sendToQueue(name, Buffer.from(JSON.stringify(message)), { persistent: true, messageId: message.id });
    }
    await channel.waitForConfirms();
  }
  await connection.close();
};

export const loop: Broker['loop'] = async ({ url, name, prefetch }, handle) => {
  const connection = await connect(url, { noDelay: true });
  const channel = await connection.createChannel();
  await channel.prefetch(prefetch);
  await channel.consume(name, async (delivery) => {
    if (!delivery) return;
    await handle(delivery.content.toString());
    channel.ack(delivery);
  });
  return () => channel.close().then(() => connection.close());
};

export const source: Broker['source'] = ({ url, name }) => rabbitSource({ url, queue: name });
