import type { OutboxMessage } from '../core/outbox.js';
import type { ParkedMessage, ParkReason } from '../core/parking.js';
import type { Admin } from './admin.js';

/** The two places where messages wait, by their names in `Admin`. */
export type Box = 'parked' | 'outbox';
export type AnyMessage = ParkedMessage | OutboxMessage;

/** More than a store can look up, so the rest is tested here. */
export interface MessageFilter {
  consumer?: string | undefined;
  reason?: ParkReason | undefined;
  operation?: string | undefined;
  topic?: string | undefined;
  state?: AnyMessage['state'] | undefined;
  olderThanMs?: number | undefined;
  /** Bounds on the id. The first is left out. */
  after?: string | undefined;
  until?: string | undefined;
}

/** Oldest first. `onProgress` hears how many have been looked at. */
export async function* matching(
  admin: Admin,
  box: Box,
  { consumer, reason, operation, topic, state, olderThanMs, after: from, until }: MessageFilter,
  onProgress?: (count: number) => void,
): AsyncIterable<AnyMessage> {
  const before = olderThanMs === undefined ? Infinity : Date.now() - olderThanMs;
  const fits = (message: AnyMessage): boolean =>
    (state ?? message.state) === message.state &&
    (topic ?? message.topic) === message.topic &&
    (operation === undefined || operation === (message as ParkedMessage).operation) &&
    Number('parkedAt' in message ? message.parkedAt : message.createdAt) <= before;
  let seen = 0;
  for (let after = from, limit = 100; ; limit = 1000) {
    const { items, next } = await (box === 'parked'
      ? admin.parked.list({ consumer, reason, after, limit })
      : admin.outbox.list({ topic, state: state as OutboxMessage['state'], after, limit }));
    for (const message of items) {
      if (Number(message.id) > Number(until)) return;
      if (fits(message)) yield message;
    }
    seen += items.length;
    onProgress?.(seen);
    if (next === undefined) return;
    after = next;
  }
}
