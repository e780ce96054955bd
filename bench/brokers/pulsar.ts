import { createRequire } from 'node:module';
import { pulsarSource } from 'onceward/pulsar';
import type { Broker } from './broker.js';

const { Client, LogLevel } = createRequire(import.meta.url)('pulsar-client');
const clientFor = (serviceUrl: string) => new Client({ serviceUrl, logLevel: LogLevel.ERROR });
const SUBSCRIPTION = { subscription: 'bench', subscriptionType: 'Shared' };
const LOOPS = 32;

/** In batches, as producers send by default. */
export const fill: Broker['fill'] = async ({ url, name: topic }, chunks) => {
  const client = clientFor(url);
  await (await client.subscribe({ topic, ...SUBSCRIPTION })).close();
  const producer = await client.createProducer({ topic, maxPendingMessages: 2000, batchingMaxMessages: 100 });
  for (const chunk of chunks)
    await Promise.all(chunk.map((each) => producer.send({ data: Buffer.from(JSON.stringify(each)) })));
  await client.close();
};

/** Several loops of receive, handle, acknowledge. */
export const loop: Broker['loop'] = async ({ url, name: topic }, handle) => {
  const client = clientFor(url);
  const consumer = await client.subscribe({ topic, ...SUBSCRIPTION });
  async function work(): Promise<never> {
    while (true) {
      const message = await consumer.receive();
      await handle(message.getData().toString());
      await consumer.acknowledge(message);
    }
  }
  void Promise.allSettled(Array.from({ length: LOOPS }, work));
  return () => client.close();
};

export const source: Broker['source'] = ({ url, name: topic }) =>
  pulsarSource({ client: clientFor(url), topic, ...SUBSCRIPTION });
