import { types } from 'node:util';
import { stringify } from 'lossless-json';
import { OncewardError } from '../core/errors.js';
import type { Delivery, Envelope, Source } from '../core/source.js';

/** A message with more to it than its body. */
export interface IterableMessage extends Partial<Envelope> {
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
  const { id, topic, headers = {}, timestamp, body, redelivered = true } = message;
  if (timestamp !== undefined && !(types.isDate(timestamp) && timestamp.getTime() >= 0)) {
    throw new OncewardError('INVALID_INPUT', "A message's timestamp must be a valid Date.");
  }
  const envelope = { id: id === undefined || id === null ? undefined : asText(id), topic, headers, timestamp };
  return { envelope, body: toBytes(body), redelivered, ack };
}

/** Anything else is kept as it is, and refused if it comes to be a key. */
function asText(id: string | number | bigint): string {
  return typeof id === 'bigint' || Number.isSafeInteger(id) ? String(id) : (id as string);
}

function toBytes(body: unknown): Uint8Array {
  // Copied, since a reader may fill the same buffer again.
  if (types.isUint8Array(body)) return Buffer.from(body);
  const text = typeof body === 'string' ? body : (stringify(body, refuseLossy) ?? '');
  // UTF-8 has no lone surrogates, and would make different ones equal. JSON's escapes keep them.
  return Buffer.from(
    text.isWellFormed() ? text : text.replace(/\p{Cs}/gu, (unit) => JSON.stringify(unit).slice(1, -1)),
  );
}

function refuseLossy(_name: string, value: unknown): unknown {
  if (!types.isMap(value) && !types.isSet(value)) return value;
  throw new OncewardError(
    'INVALID_INPUT',
    'A body holds a Map or a Set, which JSON would empty. Use an object or an array.',
  );
}
