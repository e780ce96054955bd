import type { Source } from 'onceward';
import { type JvmOptions, pulsarClientEnv, startElasticMq, startKafka, startPulsar } from '../../test/servers/jvm.js';
import { startNats } from '../../test/servers/nats.js';
import { startRabbit } from '../../test/servers/rabbitmq.js';
import type { Message } from '../workload.js';

export interface Queue {
  broker: BrokerName;
  url: string;
  name: string;
  prefetch: number;
  partitions: number;
}

export type Stop = () => Promise<unknown>;

/** What each file of this folder exports. */
export interface Broker {
  /** Makes the queue, and puts the messages in it. */
  fill(queue: Queue, chunks: Iterable<Message[]>): Promise<void>;
  /** The loop that users of this client write, acknowledging each message when `handle` is done. */
  loop(queue: Queue, handle: (body: string) => Promise<void>): Promise<Stop>;
  source(queue: Queue): Source;
}

const TUNED: JvmOptions = { isTuned: true };

export const BROKERS = {
  rabbitmq: startRabbit,
  kafka: () => startKafka(TUNED),
  kafkajs: () => startKafka(TUNED),
  pulsar() {
    Object.assign(process.env, pulsarClientEnv());
    return startPulsar(TUNED);
  },
  nats: startNats,
  sqs: () => startElasticMq(TUNED),
} satisfies Record<string, () => Promise<{ url: string; stop: Stop }>>;

export type BrokerName = keyof typeof BROKERS;

export const loadBroker = ({ broker }: Queue): Promise<Broker> => import(`./${broker}.js`);

export function* chunksOf(count: number, messageAt: (index: number) => Message): Iterable<Message[]> {
  for (let from = 0; from < count; from += 1000) {
    yield Array.from({ length: Math.min(1000, count - from) }, (_, index) => messageAt(from + index));
  }
}
