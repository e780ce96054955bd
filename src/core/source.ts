/** What a producer sent beside the body. A direct call has no headers, and none of the rest. */
export interface Envelope {
  /** The producer's message id. Never the broker's own id or offset, since a resend gets a new one. */
  readonly id?: string | undefined;
  /** The topic, subject or routing key. */
  readonly topic?: string | undefined;
  readonly headers: Readonly<Record<string, string>>;
  /** When the producer sent it. */
  readonly timestamp?: Date | undefined;
  /** What the broker keeps in order: a record key, or a FIFO queue's group. It is the default `orderBy`. */
  readonly orderingKey?: string | undefined;
  /** A Kafka record without a value. Its body is empty. */
  readonly tombstone?: true | undefined;
}

export interface Message {
  /** The same on every redelivery, so without the broker's delivery counts. */
  readonly envelope: Envelope;
  readonly body: Uint8Array;
}

export interface Delivery extends Message {
  /** It may have been in hand when a process died. A message that keeps killing must come with this set before long. */
  readonly redelivered: boolean;
  /** Why the client could not read its headers. It is parked without them, since they may decide its key or route. */
  readonly flaw?: unknown;
  /**
   * Never throws. After its subscription is lost it does nothing, and the broker delivers again.
   * `awaitsRetry`: the message is safe in the store, where it has another try to come.
   */
  ack(awaitsRetry: boolean): void;
}

export interface Receiver {
  /** The most unacknowledged deliveries that one subscription may hand over. */
  readonly prefetch: number;
  deliver(delivery: Delivery): void;
  /** The subscription is gone. The consumer closes it and subscribes again. */
  lost(error: unknown): void;
  /** Something that an operator should hear of, though the subscription goes on. */
  troubled(error: unknown): void;
  /** The source has run out, or has failed for good. */
  ended(error?: unknown): void;
}

export interface Subscription {
  /** The consumer is about to stop. From now on, no more may arrive than fit in `prefetch`. Never rejects. */
  windDown(): Promise<void>;
  /** Ends deliveries at once, sends the last acknowledgements and lets go of the rest. Never rejects. */
  close(): Promise<void>;
}

/** A broker adapter. It delivers, acknowledges and keeps deliveries alive; every other rule is the consumer's. */
export interface Source {
  /** Stable across restarts and free of secrets: parked messages belong to the consumers with this name. */
  readonly name: string;
  /** What it reads, where one name can stand for several things, such as a group with different topics. */
  readonly origin?: string;
  /** Its process may be frozen once it has ended, so the consumer waits neither for retries nor for the store. */
  readonly isBrief?: boolean;
  subscribe(receiver: Receiver): Promise<Subscription>;
}
