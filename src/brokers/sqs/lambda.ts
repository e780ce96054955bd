import type { AnyOperation, ConsumeOptions, ExternalOnce, Router } from '../../api.js';
import { OncewardError } from '../../core/errors.js';
import { invalidOption, requireFunction } from '../../core/options.js';
import type { Source } from '../../core/source.js';
import { isFifo, queueNameOf, type Received, type SystemAttributes, sourceName, toDelivery } from './message.js';

interface SqsRecord {
  readonly messageId: string;
  readonly body: string;
  readonly attributes: SystemAttributes;
  readonly messageAttributes?: Record<
    string,
    { stringValue?: string | null | undefined; binaryValue?: string | null | undefined }
  >;
  readonly eventSourceARN: string;
}

/** What Lambda sends for an SQS queue. An event without records only runs the retries that are due. */
export interface SqsEvent {
  readonly Records?: readonly SqsRecord[];
}

export type LambdaHandler = (
  event: SqsEvent,
  context?: { getRemainingTimeInMillis(): number },
) => Promise<{ batchItemFailures: { itemIdentifier: string }[] }>;

type Options<Message> = Omit<ConsumeOptions<Message>, 'prefetch'>;
type Consuming = Pick<ExternalOnce, 'consume'>;

/** Time for the handlers that are running to end, before Lambda ends the process. */
const MARGIN_MS = 2000;
/** A failed message that has come this often is left to the store, so that it does not block its group in SQS. */
const MOST_RECEIVES = 20;

/**
 * Lambda ignores the list of failures unless its trigger is set to read it, and then deletes everything. So a message
 * is listed only once it is safe in the store, where its redelivery merely prompts the retry. If one is not, this throws.
 */
export function sqsHandler<Message = unknown>(
  once: Consuming,
  route: Router<Message>,
  options?: Options<Message>,
): LambdaHandler;
export function sqsHandler(once: Consuming, operation: AnyOperation, options?: Options<unknown>): LambdaHandler;
export function sqsHandler(
  once: Consuming,
  target: AnyOperation | Router<unknown>,
  options: Options<unknown> = {},
): LambdaHandler {
  requireFunction('once.consume', once?.consume);
  requireFunction('The operation', target);
  return async ({ Records: records = [] }, context) => {
    const [first] = records;
    if (!first && !options.name) {
      throw invalidOption('For an event without records, name', "the consumer's, such as 'sqs:orders'", options.name);
    }
    if (records.some((record) => typeof record.body !== 'string' || !record.eventSourceARN?.includes(':sqs:'))) {
      throw new OncewardError('INVALID_INPUT', 'This event is not from an SQS queue.');
    }
    const queue = first ? queueNameOf(first.eventSourceARN) : '';
    const awaitsRetry = new Map<SqsRecord, boolean>();
    const source: Source = {
      name: sourceName(queue),
      isBrief: true,
      async subscribe(receiver) {
        for (const record of records) {
          receiver.deliver(toDelivery(queue, toReceived(record), (awaits) => awaitsRetry.set(record, awaits)));
        }
        receiver.ended();
        return { windDown: async () => {}, close: async () => {} };
      },
    };

    const consumer = await once.consume(source, target as AnyOperation, options);
    const leftMs = context?.getRemainingTimeInMillis();
    const deadline =
      leftMs === undefined
        ? undefined
        : setTimeout(() => consumer.stop({ timeout: 1 }), leftMs - Math.min(MARGIN_MS, leftMs / 4));
    await consumer.done.finally(() => clearTimeout(deadline));

    const unsettled = records.length - awaitsRetry.size;
    if (unsettled > 0) {
      const problem = `${unsettled} of ${records.length} messages were not settled: time ran out, or the store is down.`;
      throw new OncewardError('BATCH_UNFINISHED', `${problem} SQS will deliver the batch again.`);
    }
    return {
      batchItemFailures: failed(queue, records, awaitsRetry).map(({ messageId }) => ({ itemIdentifier: messageId })),
    };
  };
}

/** On a FIFO queue, what follows a failure in its group is listed too. */
function failed(queue: string, records: readonly SqsRecord[], awaitsRetry: Map<SqsRecord, boolean>): SqsRecord[] {
  const blocked = new Set<string | undefined>();
  return records.filter((record) => {
    const { MessageGroupId: group, ApproximateReceiveCount: receives } = record.attributes;
    const hasFailed = awaitsRetry.get(record) && Number(receives) < MOST_RECEIVES;
    if (hasFailed && isFifo(queue)) blocked.add(group);
    return hasFailed || blocked.has(group);
  });
}

function toReceived({ body, attributes, messageAttributes = {} }: SqsRecord): Received {
  return {
    body,
    system: attributes,
    attributes: Object.entries(messageAttributes).map(([name, { stringValue, binaryValue }]) => [
      name,
      stringValue ?? Buffer.from(binaryValue ?? '', 'base64'),
    ]),
  };
}
