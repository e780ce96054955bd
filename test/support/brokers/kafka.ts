import { randomUUID } from 'node:crypto';
import kafkajs from 'kafkajs';
import { onTestFinished } from 'vitest';
import { hostOf, openBroker } from '../open-broker.js';
import { server } from '../servers.js';
import { eventually } from '../waiting.js';
import { inChunks, wireHeaders } from './headers.js';

export function kafkaHarness(kind: 'kafka' | 'kafkajs') {
  return {
    capabilities: { keepsOrder: true, hidesRedeliveries: true, hasOrderingKeys: true, carriesBytes: true },
    async create(url = server('kafka').url, { partitions = 1, settings = {} } = {}) {
      const name = `test-${randomUUID()}`;
      const kafka = new kafkajs.Kafka({
        brokers: [hostOf(url)],
        logLevel: kafkajs.logLevel.NOTHING,
        connectionTimeout: 60_000,
        retry: { initialRetryTime: 30, retries: 10 },
      });
      async function connected(client) {
        onTestFinished(() => client.disconnect());
        await client.connect();
        return client;
      }
      const newProducer = (config) =>
        connected(kafka.producer({ createPartitioner: kafkajs.Partitioners.DefaultPartitioner, ...config }));
      const [admin, producer] = await Promise.all([connected(kafka.admin()), newProducer({})]);
      const configEntries = Object.entries(settings).map(([name, value]) => ({ name, value: String(value) }));
      await admin.createTopics({
        waitForLeaders: false,
        topics: [{ topic: name, numPartitions: partitions, configEntries }],
      });
      const ends = () => eventually(() => admin.fetchTopicOffsets(name));
      await ends();
      const committed = async () =>
        (await eventually(() => admin.fetchOffsets({ groupId: name, topics: [name] })))[0].partitions;
      return {
        ...(await openBroker({ kind, url, name })),
        admin,
        producer,
        newProducer,
        logLength: async () => (await ends()).reduce((sum, { high }) => sum + Number(high), 0),
        async publish(messages) {
          for (const chunk of inChunks(messages, 2000)) {
            const records = chunk.map(({ body, orderingKey, timestamp, partition, ...rest }) => ({
              key: orderingKey,
              value: body,
              partition,
              timestamp: timestamp && String(timestamp.getTime()),
              headers: wireHeaders(rest),
            }));
            await producer.send({ topic: name, messages: records });
          }
        },
        async backlog() {
          const done = new Map(
            (await committed()).map(({ partition, offset }) => [partition, Math.max(0, Number(offset))]),
          );
          return (await ends()).reduce(
            (sum, { partition, high }) => sum + Number(high) - (done.get(partition) ?? 0),
            0,
          );
        },
      };
    },
  };
}
