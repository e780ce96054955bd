import { types } from 'node:util';
import { OncewardError } from '../core/errors.js';
import { encodeJson } from '../core/json.js';
import type { Delivery, Envelope, Source } from '../core/source.js';
import { escaped } from './shared/text.js';

/** A message with more to it than its body. */
export interface IterableMessage extends Partial<Omit<Envelope, 'tombstone'>> {
  /** Text or bytes, as a broker would deliver them. Any other value stands for its JSON. */
  readonly body: unknown;
  /** Called once the message's outcome, or its parking, has committed. */
  ack?(): unknown;
  /** Default: true, since an iterable may start over after a crash. False saves counting the message in the store. */
  readonly redelivered?: boolean;
}

export type IterableItem = string | Uint8Array | IterableMessage;

export function iterableSource(name: string, items: AsyncIterable<IterableItem> | Iterable<IterableItem>): Source {
  // At once, because some, such as readline's, drop what comes before they are asked for an iterator.
  const iterator = Symbol.asyncIterator in items ? items[Symbol.asyncIterator]() : items[Symbol.iterator]();
  return {
    name,
    async subscribe(receiver) {
      let unacknowledged = 0;
      let isCancelled = false;
      let onRoom: (() => void) | undefined;
      const acks = new Set<Promise<unknown>>();

      function acknowledge(message: IterableMessage): void {
        unacknowledged--;
        onRoom?.();
        if (!message.ack) return;
        // A lost acknowledgement only means one more delivery.
        const ack = (async () => message.ack?.())()
          .catch(() => {})
          .finally(() => acks.delete(ack));
        acks.add(ack);
      }

      async function pull(): Promise<void> {
        while (!isCancelled) {
          const { done, value } = await iterator.next();
          if (done || isCancelled) return;
          const message = toMessage(value);
          receiver.deliver(toDelivery(message, () => acknowledge(message)));
          if (++unacknowledged < receiver.prefetch) continue;
          await new Promise<void>((resolve) => {
            onRoom = resolve;
          });
        }
      }

      pull().then(
        () => receiver.ended(),
        (error: unknown) => receiver.ended(error ?? new Error('The iterable threw.')),
      );
      return {
        async windDown() {
          isCancelled = true;
        },
        async close() {
          await Promise.all(acks);
          // Not awaited: a generator that is waiting for its next item would not answer.
          (async () => iterator.return?.())().catch(() => {});
        },
      };
    },
  };
}

function toMessage(item: IterableItem): IterableMessage {
  if (typeof item === 'string' || types.isUint8Array(item)) return { body: item };
  if (typeof item === 'object' && item !== null && item.body !== undefined) return item;
  throw new OncewardError('INVALID_INPUT', 'An iterable must yield text, bytes, or objects such as { id, body }.');
}

function toDelivery(message: IterableMessage, ack: () => void): Delivery {
  const { id, topic, headers, body, redelivered } = message;
  const timestamp = message.timestamp ?? undefined;
  if (timestamp !== undefined && !(types.isDate(timestamp) && timestamp.getTime() >= 0)) {
    throw new OncewardError('INVALID_INPUT', "A message's timestamp must be a valid Date.");
  }
  const texts = Object.entries(headers ?? {}).map(([name, value]) => [name, toText('header', value)]);
  const envelope = {
    id: toText('id', id),
    topic: toText('topic', topic),
    headers: Object.fromEntries(texts.filter(([, text]) => text !== undefined)),
    timestamp,
    orderingKey: toText('orderingKey', message.orderingKey),
  };
  return { envelope, body: toBytes(body), redelivered: redelivered ?? true, ack };
}

/** Any of these can become a key, so a value whose text could be another's is refused. */
function toText(field: string, value: unknown): string | undefined {
  if (value === undefined || value === null) return undefined;
  const isExact = typeof value === 'number' ? Math.abs(value) <= Number.MAX_SAFE_INTEGER : typeof value !== 'object';
  if (isExact) return String(value);
  throw new OncewardError('INVALID_INPUT', `A message's ${field} must be text, a bigint or a number below 2^53.`);
}

function toBytes(body: unknown): Uint8Array {
  // Copied, since a reader may fill the same buffer again.
  if (types.isUint8Array(body)) return Buffer.from(body);
  const text = typeof body === 'string' ? body : encodeJson("A message's body", body);
  // UTF-8 has no lone surrogates, and would make different ones equal. JSON's escapes keep them.
  return Buffer.from(text.isWellFormed() ? text : escaped(text, /\p{Cs}/gu));
}
