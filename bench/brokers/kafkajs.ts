import { setTimeout } from 'node:timers/promises';
import kafkajs, { type Kafka } from 'kafkajs';
import { kafkajsSource } from 'onceward/kafkajs';
import type { Broker } from './broker.js';

const clientFor = (url: string): Kafka =>
  new kafkajs.Kafka({ brokers: [new URL(url).host], logLevel: kafkajs.logLevel.NOTHING });

export const fill: Broker['fill'] = async ({ url, name: topic, partitions }, chunks) => {
  const [admin, producer] = [clientFor(url).admin(), clientFor(url).producer()];
  await Promise.all([admin.connect(), producer.connect()]);
  await admin.createTopics({ topics: [{ topic, numPartitions: partitions }], waitForLeaders: false });
  // A send to partitions of which some are not ready would be repeated, and leave copies in the others.
  while (!(await admin.fetchTopicOffsets(topic).catch(() => false))) await setTimeout(100);
  let sent = 0;
  for (const chunk of chunks) {
    sent += chunk.length;
    await producer.send({
      topic,
      messages: chunk.map((each) => ({ key: String(each.account), value: JSON.stringify(each) })),
    });
  }
  const length = (await admin.fetchTopicOffsets(topic)).reduce((sum, { high }) => sum + Number(high), 0);
  if (length !== sent) throw new Error(`The log has ${length} records for ${sent} messages.`);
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
