import { AckPolicy, jetstream, jetstreamManager } from '@nats-io/jetstream';
import { connect } from '@nats-io/transport-node';
import { natsSource } from 'onceward/nats';
import type { Broker } from './broker.js';

const token = 's3cret';

/** As JetStream's own version of nats-core types it. */
const open = async (url: string) =>
  (await connect({ servers: url, token })) as unknown as Parameters<typeof jetstream>[0];

export const fill: Broker['fill'] = async ({ url, name }, chunks) => {
  const connection = await open(url);
  const manager = await jetstreamManager(connection);
  await manager.streams.add({ name, subjects: [name] });
  await manager.consumers.add(name, { durable_name: 'bench', ack_policy: AckPolicy.Explicit });
  const client = manager.jetstream();
  for (const chunk of chunks) await Promise.all(chunk.map((each) => client.publish(name, JSON.stringify(each))));
  await connection.close();
};

/** `consume` with a callback. The consumer's `max_ack_pending` of 1,000 bounds what is in hand. */
export const loop: Broker['loop'] = async ({ url, name, prefetch }, handle) => {
  const connection = await open(url);
  const consumer = await jetstream(connection).consumers.get(name, 'bench');
  await consumer.consume({
    max_messages: prefetch,
    callback: (message) => void handle(message.string()).then(() => message.ack()),
  });
  return () => connection.drain();
};

export const source: Broker['source'] = ({ url, name }) =>
  natsSource({ servers: url, token, stream: name, consumer: 'bench' });
