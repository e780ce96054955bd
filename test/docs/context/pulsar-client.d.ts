// pulsar-client has to be compiled, so it is no development dependency. This is the part of its API that the page uses.

declare module 'pulsar-client' {
  type Schema = { schemaType: 'Avro' | 'Json'; schema?: string };
  type Handle = { isConnected(): boolean; close(): Promise<null> };

  interface Message {
    getTopicName(): string;
    getProperties(): Record<string, string>;
    getData(): Buffer;
    getPublishTimestamp(): number;
    getRedeliveryCount(): number;
    getPartitionKey(): string;
    getOrderingKey(): string;
  }

  interface Consumer extends Handle {
    receive(): Promise<Message>;
    batchReceive(): Promise<Message[]>;
    acknowledge(message: Message): Promise<null>;
  }

  export class Client {
    constructor(config: { serviceUrl: string });
    subscribe(config: { topic?: string; subscription: string; schema?: Schema }): Promise<Consumer>;
    createProducer(config: { topic: string }): Promise<Handle & { send(message: { data: Buffer }): Promise<unknown> }>;
    getPartitionsForTopic(topic: string): Promise<string[]>;
  }
}
