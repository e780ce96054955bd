import kafkajs, {
  type CompressionTypes,
  type ICustomPartitioner,
  type Kafka,
  type Message,
  type ProducerConfig,
} from 'kafkajs';
import { requireFunction } from '../../../core/options.js';
import type { Sink } from '../../../core/sink.js';
import { type Producer, producerSink, type TopicOption } from '../producing.js';
import { refusalOf } from './errors.js';

/** The options of `kafka.producer`, except those that would weaken a guarantee. */
export interface KafkajsSinkOptions
  extends Pick<ProducerConfig, 'createPartitioner' | 'retry' | 'metadataMaxAge' | 'allowAutoTopicCreation'>,
    TopicOption {
  kafka: Kafka;
  compression?: CompressionTypes;
}

const ALL_REPLICAS = -1;

export function kafkajsSink({ topic, ...options }: KafkajsSinkOptions): Sink {
  requireFunction('kafka.producer', options.kafka?.producer);
  return producerSink({ open: () => open(options), refusalOf }, topic);
}

async function open({
  kafka,
  compression = kafkajs.CompressionTypes.None,
  ...config
}: KafkajsSinkOptions): Promise<Producer> {
  const producer = kafka.producer({
    allowAutoTopicCreation: false,
    // The client's own number of retries. Without this an idempotent producer retries for ever.
    retry: {},
    ...config,
    idempotent: true,
    createPartitioner: pinning(config.createPartitioner ?? kafkajs.Partitioners.DefaultPartitioner),
  });
  try {
    await producer.connect();
  } catch (error) {
    await producer.disconnect();
    throw error;
  }
  return {
    async send(topic, records) {
      const messages: Message[] = records.map(({ key, value, headers }) => ({
        key,
        value,
        headers: Object.fromEntries(headers),
      }));
      const replies = await producer.send({ topic, messages, compression, acks: ALL_REPLICAS });
      // A retry leaves out a partition whose leader has moved to a broker that has answered already.
      const written = new Set<number | undefined>(replies.map(({ partition }) => partition));
      if (!messages.every(({ partition }) => written.has(partition)))
        throw new Error('A partition was not written to.');
    },
    close: () => producer.disconnect(),
  };
}

/** kafkajs asks again at each retry, and other records under the same sequence numbers would be dropped as copies. */
function pinning(createPartitioner: ICustomPartitioner): ICustomPartitioner {
  return () => {
    const choose = createPartitioner();
    return (question) => {
      question.message.partition ??= choose(question);
      return question.message.partition;
    };
  };
}
