import { randomUUID } from 'node:crypto';
import { connect } from 'amqplib';
import { onTestFinished } from 'vitest';
import { openBroker } from '../open-broker.js';
import { server } from '../servers.js';

export async function openChannel(url) {
  const connection = (await connect(url)).on('error', () => {});
  onTestFinished(() => connection.close().catch(() => {}));
  return (await connection.createConfirmChannel()).on('error', () => {});
}

export function rabbitHarness(type: 'classic' | 'quorum') {
  return {
    capabilities: { keepsOrder: true, carriesBytes: true, limitsDeliveries: type === 'quorum' },
    async create(url = server('rabbit').url) {
      const channel = await openChannel(url);
      const queue = `test-${randomUUID()}`;
      await channel.assertQueue(queue, { durable: true, arguments: { 'x-queue-type': type } });
      // A restart of the broker takes the channel with it.
      let checking = channel;
      const check = async () =>
        (async () => checking.checkQueue(queue))().catch(async () => {
          checking = await openChannel(url);
          return checking.checkQueue(queue);
        });
      return {
        ...(await openBroker({ kind: 'rabbitmq', url, name: queue })),
        name: queue,
        channel,
        async publish(messages) {
          for (const { id, body, headers, timestamp } of messages) {
            const properties = { persistent: true, messageId: id, headers, timestamp: timestamp && timestamp / 1000 };
            channel.sendToQueue(queue, Buffer.from(body), properties);
          }
          await channel.waitForConfirms();
        },
        backlog: async () => (await check()).messageCount,
        consumers: async () => (await check()).consumerCount,
      };
    },
  };
}
