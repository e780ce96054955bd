import type { Delivery } from '../../core/source.js';
import { bytesToText } from '../shared/text.js';
import { type Header, toEnvelope } from '../shared/wire.js';

export interface SystemAttributes {
  readonly ApproximateReceiveCount?: string | undefined;
  readonly SentTimestamp?: string | undefined;
  readonly MessageGroupId?: string | undefined;
}

/** A message from the SDK or from a Lambda event, which differ only in spelling. */
export interface Received {
  readonly body: string;
  readonly system: SystemAttributes;
  readonly attributes: readonly [name: string, value: string | Buffer][];
}

/** The last part of a URL or an ARN. */
export const queueNameOf = (address: string): string => address.replace(/\/+$/, '').split(/[/:]/).at(-1) as string;

export const isFifo = (queue: string): boolean => queue.endsWith('.fifo');

/** The same for a poller and a Lambda function, so that either retries what the other has parked. */
export const sourceName = (queue: string): string => `sqs:${queue}`;

export function toDelivery(queue: string, { body, system, attributes }: Received, ack: Delivery['ack']): Delivery {
  const headers = attributes.map(
    ([name, value]): Header => [name, typeof value === 'string' ? value : bytesToText(value)],
  );
  // On a standard queue a group stands for a tenant's fair share, not for an order.
  const orderingKey = isFifo(queue) ? system.MessageGroupId : undefined;
  return {
    envelope: toEnvelope({ topic: queue, headers, sentAt: Number(system.SentTimestamp), orderingKey }),
    body: Buffer.from(body),
    redelivered: system.ApproximateReceiveCount !== '1',
    ack,
  };
}
