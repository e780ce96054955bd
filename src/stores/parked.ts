import {
  type ParkedDetail,
  type ParkedMessage,
  type ParkingChange,
  type ParkReason,
  stateOf,
} from '../core/parking.js';
import type { Envelope } from '../core/source.js';

// What all stores have in common in keeping parked messages.

/** A sighting this old belongs to a message that was purged from its queue. */
export const SIGHTING_KEEP_MS = 7 * 24 * 3600 * 1000;

export interface StoredParked {
  readonly id: string;
  readonly consumer: string;
  readonly reason: ParkReason;
  /** The id of the first message in its lane. */
  readonly head?: string | undefined;
  readonly attempts: number;
  readonly parkedAt: number;
  readonly dueAt?: number | undefined;
  readonly size: number;
  readonly detail: ParkedDetail | undefined;
  readonly envelope: Envelope;
}

/** The bytes that the largest new message among `changes` needs. */
export function largestAddition(changes: readonly ParkingChange[]): number {
  let largest = 0;
  for (const change of changes) {
    if (change.kind !== 'add') continue;
    const { message, standing } = change;
    const described = JSON.stringify([message.envelope, standing.detail, standing.gate]);
    largest = Math.max(largest, message.body.byteLength + Buffer.byteLength(described));
  }
  return largest;
}

export function readEnvelope(json: unknown): Envelope {
  const envelope = JSON.parse(String(json));
  return { ...envelope, timestamp: envelope.timestamp ? new Date(envelope.timestamp) : undefined };
}

export function describeParked(stored: StoredParked): ParkedMessage {
  const { id, consumer, reason, head, attempts, dueAt, envelope } = stored;
  const heldBy = head === id ? undefined : head;
  const retryAt = dueAt === undefined || heldBy ? undefined : new Date(dueAt);
  return {
    id,
    consumer,
    state: stateOf(reason, retryAt !== undefined, heldBy !== undefined),
    reason,
    ...stored.detail,
    heldBy,
    attempts,
    parkedAt: new Date(stored.parkedAt),
    retryAt,
    messageId: envelope.id,
    topic: envelope.topic,
    headers: envelope.headers,
    timestamp: envelope.timestamp,
    orderingKey: envelope.orderingKey,
    bytes: stored.size,
  };
}
