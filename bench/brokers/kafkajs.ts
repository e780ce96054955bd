import kafkajs, { type Kafka } from 'kafkajs';
import { kafkajsSource } from 'onceward/kafkajs';
import type { Broker } from './broker.js';

const clientFor = (url: string): Kafka =>
  new kafkajs.Kafka({ brokers: [new URL(url).host], logLevel: kafkajs.logLevel.NOTHING });

export const fill: Broker['fill'] = async ({ url, name: topic, partitions }, chunks) => {
  const [admin, producer] = [clientFor(url).admin(), clientFor(url).producer()];
  await Promise.all([admin.connect(), producer.connect()]);
  await admin.createTopics({ topics: [{ topic, numPartitions: partitions }], waitForLeaders: false });
  await admin.fetchOffsets({ groupId: topic });
  for (const chunk of chunks) {
    await producer.send({
      topic,
      messages: chunk.map((each) => ({ key: String(each.account), value: JSON.stringify(each) })),
    });
  }
  await Promise.all([admin.disconnect(), producer.disconnect()]);
};

/** `eachMessage`, on all partitions at once. */
export const loop: Broker['loop'] = async ({ url, name, partitions }, handle) => {
  const consumer = clientFor(url).consumer({ groupId: name, maxWaitTimeInMs: 500 });
  await consumer.connect();
  await consumer.subscribe({ topics: [name], fromBeginning: true });
  await consumer.run({
    partitionsConsumedConcurrently: partitions,
    eachMessage: ({ message }) => handle(String(message.value)),
  });
  return () => consumer.disconnect();
};

export const source: Broker['source'] = ({ url, name }) =>
  kafkajsSource({ kafka: clientFor(url), groupId: name, topics: [name] });
