import { type Message, ReceiveMessageCommand, type SQSClient } from '@aws-sdk/client-sqs';
import { checkedName, type Duration, durationMs, invalidOption, requireFunction } from '../../core/options.js';
import type { Receiver, Source, Subscription } from '../../core/source.js';
import { Tally } from '../../core/tally.js';
import { farewell } from '../shared/farewell.js';
import { repeat } from '../shared/repeat.js';
import { Window } from '../shared/window.js';
import { queueNameOf, type Received, sourceName, toDelivery } from './message.js';
import { Receipts } from './receipts.js';
import { checkQueue, MOST_ENTRIES } from './requests.js';

export interface SqsSourceOptions {
  client: SQSClient;
  queueUrl: string;
  /** How long a dead process's messages stay hidden. It is extended while they are in hand. Default: 30 s. */
  visibility?: Duration | undefined;
}

const LONG_POLL_SECONDS = 20;
const MOST_POLLS = 16;
const LONGEST_VISIBILITY_SECONDS = 12 * 3600;

export function sqsSource({ client, queueUrl, visibility = '30s' }: SqsSourceOptions): Source {
  requireFunction('client.send', client?.send);
  const queue = queueNameOf(checkedName('queueUrl', queueUrl));
  const seconds = Math.ceil(durationMs('visibility', visibility) / 1000);
  if (seconds > LONGEST_VISIBILITY_SECONDS) throw invalidOption('visibility', 'at most 12 hours', visibility);
  return {
    name: sourceName(queue),
    async subscribe(receiver) {
      await checkQueue(client, queueUrl);
      return new Polling(client, queueUrl, seconds, receiver);
    },
  };
}

interface Held {
  readonly receipt: string;
  /** When its visibility was last set. */
  hiddenAt: number;
  isFinished: boolean;
}

class Polling implements Subscription {
  readonly #client: SQSClient;
  readonly #url: string;
  readonly #queue: string;
  readonly #seconds: number;
  readonly #receiver: Receiver;
  readonly #receipts: Receipts;
  readonly #window: Window<Held>;
  readonly #deleting = new Tally();
  readonly #requests = new Set<AbortController>();
  readonly #stopExtending: () => void;
  #polls = 0;
  #isWoundDown = false;

  constructor(client: SQSClient, url: string, seconds: number, receiver: Receiver) {
    this.#client = client;
    this.#url = url;
    this.#queue = queueNameOf(url);
    this.#seconds = seconds;
    this.#receiver = receiver;
    this.#receipts = new Receipts(client, url);
    this.#window = new Window(receiver.prefetch);
    this.#stopExtending = repeat((seconds * 1000) / 6, () => this.#extend(), receiver.troubled);
    this.#addPoll();
  }

  async windDown(): Promise<void> {
    this.#isWoundDown = true;
    this.#stopPolling();
  }

  close(): Promise<void> {
    this.#stopPolling();
    this.#stopExtending();
    // After a loss they are still being worked on here, and their deletion is as good as ever.
    const left = this.#isWoundDown ? [...this.#window.held].filter(({ isFinished }) => !isFinished) : [];
    return farewell(async () => {
      await this.#deleting.atMost(0);
      await Promise.allSettled(left.map(({ receipt }) => this.#receipts.hideFor(receipt, 0)));
    });
  }

  #stopPolling(): void {
    this.#window.shut();
    for (const request of this.#requests) request.abort();
  }

  #addPoll(): void {
    this.#polls++;
    this.#poll().catch((error: unknown) => this.#window.isShut || this.#receiver.lost(error));
  }

  /** A full answer starts another poll beside this one, and an empty one ends it unless it is the last. */
  async #poll(): Promise<void> {
    for (let room = await this.#reserve(); room > 0; room = await this.#reserve()) {
      const messages = await this.#receive(room);
      this.#window.unreserve(room - messages.length);
      for (const message of messages) this.#deliver(message);
      if (messages.length === MOST_ENTRIES && this.#polls < MOST_POLLS) this.#addPoll();
      if (messages.length === 0 && this.#polls > 1) break;
    }
    this.#polls--;
  }

  #reserve(): Promise<number> {
    return this.#window.reserve(Math.min(MOST_ENTRIES, Math.ceil(this.#receiver.prefetch / 2)), MOST_ENTRIES);
  }

  async #receive(count: number): Promise<Message[]> {
    const command = new ReceiveMessageCommand({
      QueueUrl: this.#url,
      MaxNumberOfMessages: count,
      WaitTimeSeconds: LONG_POLL_SECONDS,
      VisibilityTimeout: this.#seconds,
      MessageAttributeNames: ['All'],
      MessageSystemAttributeNames: ['ApproximateReceiveCount', 'SentTimestamp', 'MessageGroupId'],
    });
    const request = new AbortController();
    const deadline = setTimeout(() => request.abort(), LONG_POLL_SECONDS * 1500);
    this.#requests.add(request);
    try {
      return (await this.#client.send(command, { abortSignal: request.signal })).Messages ?? [];
    } finally {
      clearTimeout(deadline);
      this.#requests.delete(request);
    }
  }

  #deliver(message: Message): void {
    const held: Held = { receipt: message.ReceiptHandle as string, hiddenAt: performance.now(), isFinished: false };
    this.#window.held.add(held);
    if (!this.#window.isShut)
      this.#receiver.deliver(toDelivery(this.#queue, toReceived(message), () => this.#delete(held)));
  }

  /** Its place is free only afterwards, or deletions that fall behind would pile up. */
  #delete(held: Held): void {
    held.isFinished = true;
    void this.#deleting
      .during(() => this.#receipts.delete(held.receipt))
      .catch(this.#receiver.troubled)
      .finally(() => this.#window.release(held));
  }

  async #extend(): Promise<void> {
    const now = performance.now();
    const due = [...this.#window.held].filter(
      (held) => !held.isFinished && now - held.hiddenAt > (this.#seconds * 1000) / 3,
    );
    await Promise.all(
      due.map(async (held) => {
        held.hiddenAt = now;
        // Its deletion may have got there first.
        await this.#receipts
          .hideFor(held.receipt, this.#seconds)
          .catch((error) => held.isFinished || Promise.reject(error));
      }),
    );
  }
}

function toReceived({ Body = '', Attributes = {}, MessageAttributes = {} }: Message): Received {
  return {
    body: Body,
    system: Attributes,
    attributes: Object.entries(MessageAttributes).map(([name, { StringValue, BinaryValue = [] }]) => [
      name,
      StringValue ?? Buffer.from(BinaryValue),
    ]),
  };
}
