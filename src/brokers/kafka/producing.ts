import { Batcher } from '../../core/batcher.js';
import type { OutgoingMessage, Sink, SinkConnection } from '../../core/sink.js';
import { farewell } from '../shared/farewell.js';
import { type Destination, destinations, type Header, sizeOf, toHeaders } from '../shared/wire.js';

interface OutgoingRecord {
  readonly topic: string;
  readonly key: string;
  readonly value: Buffer;
  readonly headers: readonly Header[];
}

/** An idempotent producer with acks=all, under one producer id. */
export interface Producer {
  /** Resolves if every record is in the log. */
  send(topic: string, records: readonly OutgoingRecord[]): Promise<void>;
  close(): Promise<unknown>;
}

interface ProducerClient {
  open(): Promise<Producer>;
  /** Kafka's name for the error, if a broker has answered with one. */
  refusalOf(error: unknown): string | undefined;
}

export interface TopicOption {
  /** The Kafka topic, or a function that gives it for a message's topic. Default: the message's topic. */
  topic?: Destination | undefined;
}

/** Under the 1 MiB that brokers allow a batch by default. */
const MOST_BYTES = 900_000;
const CONCURRENCY = 4000;
const FAULTS_OF_A_RECORD = ['MESSAGE_TOO_LARGE', 'RECORD_LIST_TOO_LARGE', 'INVALID_RECORD', 'CORRUPT_MESSAGE'];

export function producerSink(client: ProducerClient, topic: Destination | undefined): Sink {
  const topicOf = destinations('topic', topic);
  return {
    name: 'kafka',
    concurrency: CONCURRENCY,
    connect: async (onLost) => new Producing(client, await client.open(), topicOf, onLost),
  };
}

/** Has one request on the way at a time, since neither client numbers concurrent ones safely. */
class Producing implements SinkConnection {
  readonly #client: ProducerClient;
  readonly #topicOf: (topic: string) => string;
  readonly #batcher: Batcher<OutgoingRecord, unknown>;
  #producer: Producer | undefined;
  #isClosed = false;

  constructor(
    client: ProducerClient,
    first: Producer,
    topicOf: (topic: string) => string,
    onLost: (error: unknown) => void,
  ) {
    this.#client = client;
    this.#producer = first;
    this.#topicOf = topicOf;
    this.#batcher = new Batcher({
      send: (records) =>
        this.#sendAll(records).catch((error: unknown) => {
          onLost(error);
          throw error;
        }),
      lanes: 1,
      mostItems: CONCURRENCY / 2,
      mostBytes: MOST_BYTES,
      bytesOf: ({ key, value, headers }) => Buffer.byteLength(key) + value.byteLength + sizeOf(headers),
      unsent: (error) => error,
    });
  }

  async send(message: OutgoingMessage): Promise<void> {
    const topic = this.#topicOf(message.topic);
    // Always a key: a retry must put each record where it went before, or the broker takes another for its copy.
    const key = message.orderingKey ?? message.id;
    const refusal = await this.#batcher.add({ topic, key, value: message.body, headers: toHeaders(message, topic) });
    if (refusal) throw refusal;
  }

  close(): Promise<void> {
    this.#isClosed = true;
    return this.#retire();
  }

  /** Topic by topic, so that one that is refused does not have the others sent twice. */
  async #sendAll(records: OutgoingRecord[]): Promise<unknown[]> {
    const refusals = new Map<OutgoingRecord, unknown>();
    for (const topic of new Set(records.map((record) => record.topic))) {
      await this.#sendPart(
        topic,
        records.filter((record) => record.topic === topic),
        refusals,
      );
    }
    return records.map((record) => refusals.get(record));
  }

  async #sendPart(topic: string, records: OutgoingRecord[], refusals: Map<OutgoingRecord, unknown>): Promise<void> {
    if (!this.#isClosed) this.#producer ??= await this.#client.open();
    try {
      if (this.#isClosed || !this.#producer) throw new Error('The producer is closed.');
      await this.#producer.send(topic, records);
    } catch (error) {
      // The broker may have taken these sequence numbers. It would confirm the next records under them, and drop them.
      await this.#retire();
      const refusal = this.#client.refusalOf(error);
      if (!refusal) throw error;
      if (records.length > 1 && FAULTS_OF_A_RECORD.includes(refusal)) {
        const half = records.length >> 1;
        await this.#sendPart(topic, records.slice(0, half), refusals);
        await this.#sendPart(topic, records.slice(half), refusals);
        return;
      }
      const reason = new Error(`Kafka refused the message for the topic ${topic}: ${refusal}.`, { cause: error });
      for (const record of records) refusals.set(record, reason);
    }
  }

  #retire(): Promise<void> {
    const producer = this.#producer;
    this.#producer = undefined;
    return farewell(async () => producer?.close());
  }
}
