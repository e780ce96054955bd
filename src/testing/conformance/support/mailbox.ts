import { EventEmitter, on } from 'node:events';
import type { IterableMessage } from '../../../index.js';
import { signal } from './waiting.js';

export interface Mailbox extends AsyncIterable<IterableMessage> {
  readonly acked: unknown[];
  /** Resolves when the message is acknowledged. */
  send(body: unknown, envelope?: Omit<IterableMessage, 'body'>): Promise<void>;
}

/** An endless async iterable. */
export function mailbox(): Mailbox {
  const emitter = new EventEmitter();
  const incoming = on(emitter, 'message');
  const acked: unknown[] = [];
  return {
    acked,
    send(body, envelope = {}) {
      const ack = signal();
      const message = { body, redelivered: false, ...envelope };
      emitter.emit('message', {
        ...message,
        ack() {
          acked.push(body);
          ack.fire();
        },
      });
      return ack;
    },
    async *[Symbol.asyncIterator]() {
      for await (const [message] of incoming) yield message;
    },
  };
}
