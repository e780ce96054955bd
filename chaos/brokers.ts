import type { Sink, Source } from 'onceward';
import { startKafka } from '../test/servers/jvm.js';
import { startRabbit } from '../test/servers/rabbitmq.js';
import type { Server } from './server.js';

export const TOPICS = ['orders', 'charges'] as const;
export type Topic = (typeof TOPICS)[number];

/** Clients are loaded on use, since each restart of a service would pay for both. */
export interface Broker {
  /** With the topics. */
  start(): Promise<Server>;
  source(url: string, topic: Topic): Promise<Source>;
  sink(url: string): Promise<Sink>;
  /** The messages that consumers have yet to acknowledge. RabbitMQ leaves out those that are in hand. */
  backlog(url: string): Promise<number>;
}

const sum = (numbers: number[]): number => numbers.reduce((total, each) => total + each, 0);

/** Declares the queues, and counts what they hold. */
async function assertQueues(url: string): Promise<number> {
  const connection = await (await import('amqplib')).connect(url);
  try {
    const channel = await connection.createChannel();
    const options = { durable: true, arguments: { 'x-queue-type': 'quorum' } };
    return sum(
      await Promise.all(TOPICS.map(async (topic) => (await channel.assertQueue(topic, options)).messageCount)),
    );
  } finally {
    await connection.close();
  }
}

const rabbitmq: Broker = {
  async start() {
    const server = await startRabbit();
    await assertQueues(server.url);
    return server;
  },
  source: async (url, queue) => (await import('onceward/rabbitmq')).rabbitSource({ url, queue }),
  sink: async (url) => (await import('onceward/rabbitmq')).rabbitSink({ url, exchange: '' }),
  backlog: assertQueues,
};

const PARTITIONS = 4;
/** Shorter than the longest freeze, so that partitions move under a member that will wake. */
const SESSION = { sessionTimeout: 4000, heartbeatInterval: 500 };

async function withKafkaAdmin<T>(url: string, use: (admin: import('kafkajs').Admin) => Promise<T>): Promise<T> {
  const { Kafka, logLevel } = (await import('kafkajs')).default;
  const admin = new Kafka({ brokers: [new URL(url).host], logLevel: logLevel.NOTHING, retry: { retries: 10 } }).admin();
  await admin.connect();
  return use(admin).finally(() => admin.disconnect());
}

const kafka: Broker = {
  async start() {
    const server = await startKafka();
    const topics = TOPICS.map((topic) => ({ topic, numPartitions: PARTITIONS }));
    await withKafkaAdmin(server.url, (admin) => admin.createTopics({ topics, waitForLeaders: false }));
    return server;
  },
  source: async (url, topic) =>
    (await import('onceward/kafka')).kafkaSource({
      bootstrapBrokers: [new URL(url).host],
      groupId: topic,
      topics: [topic],
      ...SESSION,
    }),
  sink: async (url) => (await import('onceward/kafka')).kafkaSink({ bootstrapBrokers: [new URL(url).host] }),
  backlog: (url) =>
    withKafkaAdmin(url, async (admin) => {
      let left = 0;
      for (const topic of TOPICS) {
        const [committed] = await admin.fetchOffsets({ groupId: topic, topics: [topic] });
        left += sum((await admin.fetchTopicOffsets(topic)).map(({ high }) => Number(high)));
        left -= sum(committed?.partitions.map(({ offset }) => Math.max(0, Number(offset))) ?? []);
      }
      return left;
    }),
};

export const BROKERS = { rabbitmq, kafka };
