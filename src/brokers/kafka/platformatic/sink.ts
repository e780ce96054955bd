import {
  compatibilityPartitioner,
  ProduceAcks,
  Producer,
  type ProducerOptions,
  stringSerializer,
} from '@platformatic/kafka';
import type { Sink } from '../../../core/sink.js';
import { type Producer as OpenProducer, producerSink, type TopicOption } from '../producing.js';
import { type ClientOptions, explained, refusalOf, withDefaults } from './client.js';

type Options = ProducerOptions<string, Buffer, string, string>;

/** The client's options for a connection, and those of its producer that cannot weaken a guarantee. */
export type KafkaSinkOptions = ClientOptions & Pick<Options, 'compression' | 'partitioner'> & TopicOption;

export function kafkaSink({ topic, ...given }: KafkaSinkOptions): Sink {
  const options = withDefaults(given);
  return producerSink({ open: () => open(options), refusalOf }, topic);
}

async function open(options: Options): Promise<OpenProducer> {
  const producer = new Producer<string, Buffer, string, string>({
    // The client's own default puts a key in another partition than Java and kafkajs do.
    partitioner: compatibilityPartitioner,
    ...options,
    // Given fewer, an idempotent producer would retry for ever.
    retries: Math.max(2, Number(options.retries)),
    idempotent: true,
    acks: ProduceAcks.ALL,
    serializers: { key: stringSerializer, headerKey: stringSerializer, headerValue: stringSerializer },
  });
  try {
    await producer.initIdempotentProducer({});
  } catch (error) {
    await producer.close();
    throw explained(error);
  }
  return {
    async send(topic, records) {
      const messages = records.map(({ key, value, headers }) => ({ topic, key, value, headers: new Map(headers) }));
      await producer.send({ messages }).catch((error: unknown) => Promise.reject(explained(error)));
    },
    close: () => producer.close(),
  };
}
