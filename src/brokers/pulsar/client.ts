import { repeat } from '../shared/repeat.js';

// The part of pulsar-client that we use. Its options are taken from the type of the user's own client.

export interface PulsarMessage {
  getTopicName(): string;
  getProperties(): Record<string, string>;
  getData(): Buffer;
  getPublishTimestamp(): number;
  getRedeliveryCount(): number;
  getPartitionKey(): string;
  getOrderingKey(): string;
}

interface Handle {
  isConnected(): boolean;
  close(): Promise<unknown>;
}

export interface PulsarConsumer extends Handle {
  receive(): Promise<PulsarMessage>;
  batchReceive(): Promise<PulsarMessage[]>;
  acknowledge(message: PulsarMessage): Promise<unknown>;
}

export interface PulsarProducer extends Handle {
  send(message: { data: Buffer; properties: Record<string, string>; partitionKey?: string }): Promise<unknown>;
}

export interface PulsarClient {
  subscribe(config: never): Promise<PulsarConsumer>;
  createProducer(config: never): Promise<PulsarProducer>;
  getPartitionsForTopic(topic: string): Promise<unknown>;
}

/** Anything goes for a client that was loaded without its types. */
export type ConfigOf<Method extends (config: never) => unknown> = unknown extends Parameters<Method>[0]
  ? Record<string, unknown>
  : Parameters<Method>[0];

const CHECK_EVERY_MS = 250;

/** The client reconnects in silence. Without this, nobody would hear that the broker is gone. */
export function watch(handle: Handle, onLost: (error: unknown) => void): () => void {
  const check = (): void => {
    if (!handle.isConnected()) throw new Error('The connection to Pulsar is down');
  };
  return repeat(CHECK_EVERY_MS, check, onLost);
}
