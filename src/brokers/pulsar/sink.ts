import { messageOf } from '../../core/errors.js';
import { requireFunction } from '../../core/options.js';
import type { Sink, SinkConnection } from '../../core/sink.js';
import { farewell } from '../shared/farewell.js';
import { type Destination, destinations, type HeaderRules, toHeaders } from '../shared/wire.js';
import { type ConfigOf, type PulsarClient, type PulsarProducer, watch } from './client.js';

const CONCURRENCY = 1000;

/**
 * With deduplication on, the broker confirms and drops whatever is not above the last number from a producer's name.
 * So each producer gets a new name and numbers its own messages, and there are no batches, which would have to be by
 * key for Key_Shared and then leave out of that order.
 */
const FIXED = {
  producerName: undefined,
  initialSequenceId: undefined,
  batchingEnabled: false,
  // The client then resends until the broker answers, and the relay has a time-out of its own.
  sendTimeoutMs: 0,
  blockIfQueueFull: false,
  maxPendingMessages: 20_000,
  maxPendingMessagesAcrossPartitions: 10_000_000,
} as const;

/** Your client, and the options of its `createProducer`. */
export type PulsarSinkOptions<Client extends PulsarClient> = {
  client: Client;
  /** The Pulsar topic, or a function that gives it for a message's topic. Default: the message's topic. */
  topic?: Destination | undefined;
} & Omit<ConfigOf<Client['createProducer']>, 'topic' | keyof typeof FIXED>;

/** The client passes text on as C strings, and hands properties over on an array. */
const RULES: HeaderRules = {
  fits: (name, value) => !value.includes('\0') && name !== 'length' && name !== '__proto__',
};

/** Asking after it creates nothing, since its tenant does not exist. */
const NO_TOPIC = 'persistent://onceward-probe/none/none';

/** Resolves if a broker answers, whatever it says of the topic. */
async function probe(client: PulsarClient): Promise<void> {
  await client.getPartitionsForTopic(NO_TOPIC).catch((error: unknown) => {
    if (/Connect|TimeOut|Retryable|AuthenticationError|AlreadyClosed/i.test(messageOf(error))) throw error;
  });
}

export function pulsarSink<Client extends PulsarClient>({ client, topic, ...config }: PulsarSinkOptions<Client>): Sink {
  requireFunction('client.createProducer', client?.createProducer);
  const topicOf = destinations('topic', topic);
  const create = (name: string): Promise<PulsarProducer> =>
    client.createProducer({ hashingScheme: 'JavaStringHash', ...config, ...FIXED, topic: name } as never);
  /** A topic that cannot be served times out as an outage does, and must not stop the other topics. */
  const blame = async (error: unknown, onLost: (error: unknown) => void): Promise<never> => {
    await probe(client).catch(onLost);
    throw error;
  };
  return {
    name: 'pulsar',
    concurrency: CONCURRENCY,
    async connect(onLost) {
      await probe(client);
      return publishing((name) => create(name).catch((error: unknown) => blame(error, onLost)), topicOf, onLost);
    },
  };
}

function publishing(
  create: (topic: string) => Promise<PulsarProducer>,
  topicOf: (topic: string) => string,
  onLost: (error: unknown) => void,
): SinkConnection {
  const producers = new Map<string, Promise<{ producer: PulsarProducer; unwatch(): void }>>();

  async function open(topic: string): Promise<{ producer: PulsarProducer; unwatch(): void }> {
    try {
      const producer = await create(topic);
      return { producer, unwatch: watch(producer, onLost) };
    } catch (error) {
      producers.delete(topic);
      throw error;
    }
  }

  return {
    async send(message) {
      const topic = topicOf(message.topic);
      const opening = producers.get(topic) ?? open(topic);
      producers.set(topic, opening);
      const { producer } = await opening;
      const properties = Object.fromEntries(toHeaders(message, topic, RULES));
      // Key_Shared gives all messages without a key to one consumer.
      await producer.send({ data: message.body, properties, partitionKey: message.orderingKey ?? message.id });
    },
    close: () =>
      farewell(() =>
        Promise.allSettled(
          [...producers.values()].map(async (opening) => {
            const { producer, unwatch } = await opening;
            unwatch();
            await producer.close();
          }),
        ),
      ),
  };
}
