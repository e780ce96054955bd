import type { MaybePromise } from '../../../core/in-order.js';
import type { Sink, Source } from '../../../index.js';

/** Suites branch on these, never on a harness's name. Each is false unless it is given. */
export interface BrokerCapabilities {
  /** One consumer gets messages in the order in which they were published, also those that come again. */
  readonly keepsOrder?: boolean;
  /** A body can be any bytes, and not only text. */
  readonly carriesBytes?: boolean;
  /** A message's `orderingKey` reaches the consumer. */
  readonly hasOrderingKeys?: boolean;
  /** A delivery comes again after some seconds, unless the source keeps it alive. */
  readonly needsKeepAlive?: boolean;
  /** It accepts a message of 6 MB, so the suite has no way to be refused. */
  readonly acceptsLargeMessages?: boolean;
}

/** As another producer would send it. */
export interface TestMessage {
  readonly body: string | Buffer;
  /** The producer's message id. The broker must not drop a message for having the id of another. */
  readonly id?: string;
  readonly headers?: Readonly<Record<string, string>>;
  readonly timestamp?: Date;
  readonly orderingKey?: string;
}

/** An empty queue for one test. */
export interface SourceQueue {
  /** The broker's address, with its port. The suite puts a TCP proxy in front of it, to cut connections. */
  readonly url: string;
  /** A new source on the queue, which connects to `url` and to nowhere else. */
  source(url: string): Source;
  /** Resolves on the broker's confirmation. */
  publish(messages: TestMessage[]): Promise<unknown>;
  /** How many messages are unacknowledged. It is asked only once consumers have stopped. */
  backlog(): MaybePromise<number>;
  /** How many consumers the broker still knows of, where `backlog` leaves out the messages that they hold. */
  consumers?(): MaybePromise<number>;
}

export interface TestQueue extends SourceQueue {
  /** The topic that leads a sink's messages to the queue. */
  readonly topic: string;
  /** A new sink, which connects to `url` and to nowhere else. */
  sink(url: string): Sink;
}

export interface BrokerHarness<Queue extends SourceQueue = TestQueue> {
  readonly capabilities: BrokerCapabilities;
  /** Close what it opens in Vitest's `onTestFinished`. */
  create(): MaybePromise<Queue>;
}
