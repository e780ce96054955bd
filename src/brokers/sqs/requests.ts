import { type BatchResultErrorEntry, GetQueueAttributesCommand, type SQSClient } from '@aws-sdk/client-sqs';

/** For one request of any kind. */
export const MOST_ENTRIES = 10;

const ANSWER_WITHIN_MS = 15_000;

/** By itself the SDK waits for ever on a connection that has gone silent. */
const inTime = (): { abortSignal: AbortSignal } => ({
  abortSignal: AbortSignal.timeout(ANSWER_WITHIN_MS),
});

export async function checkQueue(client: SQSClient, QueueUrl: string): Promise<void> {
  await client.send(new GetQueueAttributesCommand({ QueueUrl, AttributeNames: ['VisibilityTimeout'] }), inTime());
}

/** SQS has answered, and the same request would fail again. */
export function isRefusal(error: unknown): boolean {
  const { $metadata, name } = error as { $metadata?: { httpStatusCode?: number }; name?: string };
  const status = $metadata?.httpStatusCode ?? 0;
  return status >= 400 && status < 500 && !/Throttl/.test(name ?? '');
}

export interface EntryFailure extends Error {
  readonly isWorthRetrying: boolean;
}

interface BatchReply {
  readonly Successful?: readonly { Id: string | undefined }[] | undefined;
  readonly Failed?: readonly BatchResultErrorEntry[] | undefined;
}

/** Resolves with each entry's failure, if any: a batch is answered with 200 even if entries have failed. */
export async function sendBatch<Entry extends object>(
  entries: readonly Entry[],
  send: (Entries: (Entry & { Id: string })[], options: { abortSignal: AbortSignal }) => Promise<BatchReply>,
): Promise<(EntryFailure | undefined)[]> {
  const numbered = entries.map((entry, index) => ({ ...entry, Id: String(index) }));
  const { Successful = [], Failed = [] } = await send(numbered, inTime());
  return entries.map((_, index) => {
    if (Successful.some(({ Id }) => Id === String(index))) return undefined;
    const failure = Failed.find(({ Id }) => Id === String(index));
    const error = new Error(`SQS refused it: ${failure?.Message ?? failure?.Code ?? 'no reason given'}`);
    return Object.assign(error, { code: failure?.Code, isWorthRetrying: !failure?.SenderFault });
  });
}
