export interface OutgoingMessage {
  /** The same however often the message is sent. */
  readonly id: string;
  readonly topic: string;
  /** Its `orderBy` value, as JSON if that has several parts. It is a broker's partition key. */
  readonly orderingKey: string | undefined;
  readonly headers: Readonly<Record<string, string>>;
  /** When it was emitted, on the store's clock. */
  readonly timestamp: Date;
  /** JSON in UTF-8. */
  readonly body: Buffer;
}

export interface SinkConnection {
  /** Resolves on the broker's confirmation. A stream never has two messages in here at once. */
  send(message: OutgoingMessage): Promise<unknown>;
  /** Never rejects. */
  close(): Promise<void>;
}

/** A broker adapter. It publishes and confirms; order, retries and reconnecting are the relay's. */
export interface Sink {
  /** Free of secrets; it is logged. */
  readonly name: string;
  /** How many messages may await their confirmation at once. */
  readonly concurrency: number;
  /** It has no connection to renew, so when nothing is confirmed any more the messages themselves count as refused. */
  readonly isConnectionless?: boolean;
  /** `onLost` comes before the sends that fail for it, so that an outage is not counted against them. */
  connect(onLost: (error: unknown) => void): Promise<SinkConnection>;
}
