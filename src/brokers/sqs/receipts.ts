import { setTimeout } from 'node:timers/promises';
import { ChangeMessageVisibilityBatchCommand, DeleteMessageBatchCommand, type SQSClient } from '@aws-sdk/client-sqs';
import { backoffMs } from '../../core/backoff.js';
import { Batcher } from '../../core/batcher.js';
import { type EntryFailure, MOST_ENTRIES, sendBatch } from './requests.js';

type Reply = EntryFailure | undefined;

const LANES = 16;
const TRIES = 4;
/** Each request is billed, and costs the SDK as much time as several messages do. */
const LINGER_MS = 10;

/** Deletes received messages and changes their visibility, ten to a request. */
export class Receipts {
  readonly #deletions: Batcher<{ ReceiptHandle: string }, Reply>;
  readonly #changes: Batcher<{ ReceiptHandle: string; VisibilityTimeout: number }, Reply>;

  constructor(client: SQSClient, QueueUrl: string) {
    const batching = { lanes: LANES, mostItems: MOST_ENTRIES, unsent: (error: unknown) => error };
    this.#deletions = new Batcher({
      ...batching,
      lingerMs: LINGER_MS,
      send: (entries) =>
        sendBatch(entries, (Entries, options) =>
          client.send(new DeleteMessageBatchCommand({ QueueUrl, Entries }), options),
        ),
    });
    this.#changes = new Batcher({
      ...batching,
      send: (entries) =>
        sendBatch(entries, (Entries, options) =>
          client.send(new ChangeMessageVisibilityBatchCommand({ QueueUrl, Entries }), options),
        ),
    });
  }

  delete(receipt: string): Promise<void> {
    return insist(() => this.#deletions.add({ ReceiptHandle: receipt }));
  }

  hideFor(receipt: string, seconds: number): Promise<void> {
    return insist(() => this.#changes.add({ ReceiptHandle: receipt, VisibilityTimeout: seconds }));
  }
}

/** The SDK retries a request that fails, but not an entry. */
async function insist(request: () => Promise<Reply>): Promise<void> {
  for (let tries = 1; ; tries++) {
    const failure = await request();
    if (!failure) return;
    if (!failure.isWorthRetrying || tries === TRIES) throw failure;
    await setTimeout(backoffMs(tries, 50, 500));
  }
}
