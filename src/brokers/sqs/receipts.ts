import { setTimeout } from 'node:timers/promises';
import { ChangeMessageVisibilityBatchCommand, DeleteMessageBatchCommand, type SQSClient } from '@aws-sdk/client-sqs';
import { backoffMs } from '../../core/backoff.js';
import { Batcher } from '../../core/batcher.js';
import { type EntryFailure, failuresOf, inTime, MOST_ENTRIES } from './requests.js';

type Reply = EntryFailure | undefined;

const LANES = 16;
const TRIES = 4;
/** Each request is billed, and costs the SDK as much time as several messages do. */
const LINGER_MS = 10;

/** Deletes received messages and changes their visibility, ten to a request. */
export class Receipts {
  readonly #deletions: Batcher<string, Reply>;
  readonly #changes: Batcher<[receipt: string, seconds: number], Reply>;

  constructor(client: SQSClient, QueueUrl: string) {
    const batching = { lanes: LANES, mostItems: MOST_ENTRIES, unsent: (error: unknown) => error };
    this.#deletions = new Batcher({
      ...batching,
      lingerMs: LINGER_MS,
      async send(receipts) {
        const Entries = receipts.map((ReceiptHandle, index) => ({ Id: String(index), ReceiptHandle }));
        return failuresOf(Entries, await client.send(new DeleteMessageBatchCommand({ QueueUrl, Entries }), inTime()));
      },
    });
    this.#changes = new Batcher({
      ...batching,
      async send(changes) {
        const Entries = changes.map(([ReceiptHandle, VisibilityTimeout], index) => ({
          Id: String(index),
          ReceiptHandle,
          VisibilityTimeout,
        }));
        return failuresOf(
          Entries,
          await client.send(new ChangeMessageVisibilityBatchCommand({ QueueUrl, Entries }), inTime()),
        );
      },
    });
  }

  delete(receipt: string): Promise<void> {
    return insist(() => this.#deletions.add(receipt));
  }

  hideFor(receipt: string, seconds: number): Promise<void> {
    return insist(() => this.#changes.add([receipt, seconds]));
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
