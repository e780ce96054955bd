import { Consumer } from '@platformatic/kafka';
import { kafkaSource } from 'onceward/kafka';
import type { Broker } from './broker.js';

export { fill } from './kafkajs.js';

/** `prefetch` records at once from the stream, with auto-commit: no order, and a crash loses those in hand. */
export const loop: Broker['loop'] = async ({ url, name, prefetch }, handle) => {
  const consumer = new Consumer({
    clientId: 'bench',
    groupId: name,
    bootstrapBrokers: [new URL(url).host],
    maxBytes: 2 ** 20,
  });
  const stream = await consumer.consume({ topics: [name], mode: 'earliest', maxWaitTime: 500 });
  const handleRecord = ({ value }: { value: Buffer }): Promise<void> => handle(String(value));
  const running = stream.forEach(handleRecord, { concurrency: prefetch });
  return async () => {
    await stream.close();
    await running;
    await consumer.close();
  };
};

export const source: Broker['source'] = ({ url, name }) =>
  kafkaSource({ bootstrapBrokers: [new URL(url).host], groupId: name, topics: [name] });
