import { randomUUID } from 'node:crypto';
import { onTestFinished } from 'vitest';
import { newPulsarClient, openBroker } from '../open-broker.js';
import { server } from '../servers.js';
import { inChunks, wireHeaders } from './headers.js';

export function pulsarHarness(subscriptionType: 'Shared' | 'Failover' | 'KeyShared') {
  return {
    capabilities: { keepsOrder: true, hidesRedeliveries: true, hasOrderingKeys: true, carriesBytes: true },
    async create({ url, adminUrl } = server('pulsar'), { partitions = 0, producing = {} } = {}) {
      const name = `test-${randomUUID()}`;
      const path = `${adminUrl}/persistent/public/default/${name}`;
      const json = { 'content-type': 'application/json' };
      if (partitions) await fetch(`${path}/partitions`, { method: 'PUT', headers: json, body: String(partitions) });
      const client = newPulsarClient(url);
      onTestFinished(() => client.close().catch(() => {}));
      await (await client.subscribe({ topic: name, subscription: 'shop' })).close();
      const producer = await client.createProducer({
        topic: name,
        batchingEnabled: false,
        maxPendingMessages: 5000,
        ...producing,
      });
      return {
        ...(await openBroker({ kind: 'pulsar', url, name, subscriptionType }, onTestFinished)),
        producer,
        async publish(messages) {
          const send = ({ body, orderingKey, ...rest }) =>
            producer.send({ data: Buffer.from(body), partitionKey: orderingKey, properties: wireHeaders(rest) });
          for (const chunk of inChunks(messages, 1000)) await Promise.all(chunk.map(send));
        },
        async backlog() {
          const stats = await fetch(`${path}/${partitions ? 'partitioned-stats' : 'stats'}?getPreciseBacklog=true`);
          return (await stats.json()).subscriptions.shop.msgBacklog;
        },
      };
    },
  };
}
