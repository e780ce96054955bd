import { SendMessageBatchCommand, type SendMessageBatchRequestEntry, type SQSClient } from '@aws-sdk/client-sqs';
import { Batcher } from '../../core/batcher.js';
import { digest } from '../../core/digest.js';
import { invalidOption, requireFunction } from '../../core/options.js';
import type { OutgoingMessage, Sink } from '../../core/sink.js';
import { escaped } from '../shared/text.js';
import { type Destination, destinations, type HeaderRules, sizeOf, toHeaders } from '../shared/wire.js';
import { isFifo, queueNameOf } from './message.js';
import { checkQueue, isRefusal, MOST_ENTRIES, sendBatch } from './requests.js';

export interface SqsSinkOptions {
  client: SQSClient;
  /** The queue's URL, or a function that gives it for a message's topic. */
  queueUrl: Destination;
}

interface Outgoing {
  readonly entry: Omit<SendMessageBatchRequestEntry, 'Id'>;
  readonly bytes: number;
}

/** Below the SDK's default of 50 connections. */
const LANES = 32;
/** SQS allows 1 MiB, and some compatible services a quarter of that. A larger message goes alone. */
const MOST_BYTES = 250_000;

/** The only characters that JSON leaves as they are and SQS refuses. */
const REFUSED_CHARACTERS = /[\uFFFE\uFFFF]/g;

const RULES: HeaderRules = {
  most: 10,
  fits: (name, value) => /^(?!aws\.|amazon\.)[\w-]+(\.[\w-]+)*$/i.test(name) && /^[^\p{Cc}\uFFFE\uFFFF]+$/u.test(value),
};

export function sqsSink({ client, queueUrl }: SqsSinkOptions): Sink {
  requireFunction('client.send', client?.send);
  if (queueUrl === undefined) throw invalidOption('queueUrl', 'a URL or a function', queueUrl);
  const urlOf = destinations('queueUrl', queueUrl);
  return {
    name: typeof queueUrl === 'string' ? `sqs:${queueNameOf(queueUrl)}` : 'sqs',
    concurrency: LANES * MOST_ENTRIES,
    async connect(onLost) {
      // A producer's role need not be allowed to read attributes.
      const unlessDenied = (error: Error): unknown => /AccessDenied/.test(error.name) || Promise.reject(error);
      if (typeof queueUrl === 'string') await checkQueue(client, queueUrl).catch(unlessDenied);
      const batchers = new Map<string, Batcher<Outgoing, unknown>>();
      return {
        async send(message) {
          const url = urlOf(message.topic);
          const batcher = batchers.get(url) ?? batcherFor(client, url, onLost);
          batchers.set(url, batcher);
          const refusal = await batcher.add(toOutgoing(queueNameOf(url), message));
          if (refusal) throw refusal;
        },
        close: async () => {},
      };
    },
  };
}

function batcherFor(client: SQSClient, QueueUrl: string, onLost: (error: unknown) => void): Batcher<Outgoing, unknown> {
  return new Batcher({
    async send(batch) {
      const entries = batch.map(({ entry }) => entry);
      try {
        return await sendBatch(entries, (Entries, options) =>
          client.send(new SendMessageBatchCommand({ QueueUrl, Entries }), options),
        );
      } catch (error) {
        if (isRefusal(error)) return batch.map(() => error);
        onLost(error);
        throw error;
      }
    },
    lanes: LANES,
    mostItems: MOST_ENTRIES,
    mostBytes: MOST_BYTES,
    bytesOf: ({ bytes }) => bytes,
    unsent: (error) => error,
  });
}

function toOutgoing(queue: string, message: OutgoingMessage): Outgoing {
  const headers = toHeaders(message, queue, RULES);
  const entry: Outgoing['entry'] = {
    MessageBody: escaped(message.body.toString(), REFUSED_CHARACTERS),
    MessageAttributes: Object.fromEntries(
      headers.map(([name, StringValue]) => [name, { DataType: 'String', StringValue }]),
    ),
  };
  if (isFifo(queue)) {
    const group = message.orderingKey ?? message.id;
    entry.MessageGroupId = /^[!-~]{1,128}$/.test(group) ? group : digest(group);
    entry.MessageDeduplicationId = message.id;
  }
  return { entry, bytes: message.body.byteLength + sizeOf(headers) };
}
