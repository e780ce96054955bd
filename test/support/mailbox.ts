import { EventEmitter, on } from 'node:events';
import { signal } from './waiting.js';

/** An endless async iterable. `send` resolves when its message is acknowledged. */
export function mailbox() {
  const emitter = new EventEmitter();
  const incoming = on(emitter, 'message');
  const acked = [];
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
