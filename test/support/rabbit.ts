import { randomUUID } from 'node:crypto';
import { connect } from 'amqplib';
import { rabbitSink, rabbitSource } from 'onceward/rabbitmq';
import { onTestFinished } from 'vitest';
import { server } from './servers.js';

export async function openChannel(url) {
  const connection = (await connect(url)).on('error', () => {});
  onTestFinished(() => connection.close().catch(() => {}));
  return (await connection.createConfirmChannel()).on('error', () => {});
}

export function rabbitHarness(type: 'classic' | 'quorum') {
  return {
    capabilities: { limitsDeliveries: type === 'quorum' },
    async create(url = server('rabbit').url) {
      const channel = await openChannel(url);
      const queue = `test-${randomUUID()}`;
      await channel.assertQueue(queue, { durable: true, arguments: { 'x-queue-type': type } });
      return {
        url,
        name: queue,
        channel,
        worker: { rabbit: { url, queue } },
        source: (via = url) => rabbitSource({ url: via, queue }),
        topic: queue,
        sink: (via = url) => rabbitSink({ url: via, exchange: '' }),
        async publish(messages) {
          for (const { id, body, headers, timestamp } of messages) {
            const properties = { persistent: true, messageId: id, headers, timestamp: timestamp && timestamp / 1000 };
            channel.sendToQueue(queue, Buffer.from(body), properties);
          }
          await channel.waitForConfirms();
        },
        backlog: async () => (await channel.checkQueue(queue)).messageCount,
        consumers: async () => (await channel.checkQueue(queue)).consumerCount,
      };
    },
  };
}
