import { decodeJson } from '../core/json.js';
import type { OutgoingMessage, Sink } from '../core/sink.js';

/** Resolve once the message is safely handed over. A throw has it sent again later. */
export type SendFunction = (message: OutgoingMessage & { readonly payload: unknown }) => unknown;

/** Few enough for an HTTP endpoint. */
const CONCURRENCY = 32;

export function functionSink(send: SendFunction): Sink {
  const connection = {
    send: async (message: OutgoingMessage) => send(new Decodable(message)),
    close: async () => {},
  };
  return { name: 'function', concurrency: CONCURRENCY, isConnectionless: true, connect: async () => connection };
}

/** Most functions pass the body on as it is, so it is parsed only on request. */
class Decodable {
  declare readonly id: string;
  declare readonly topic: string;
  declare readonly orderingKey: string | undefined;
  declare readonly headers: OutgoingMessage['headers'];
  declare readonly timestamp: Date;
  declare readonly body: Buffer;

  constructor(message: OutgoingMessage) {
    Object.assign(this, message);
  }

  get payload(): unknown {
    return decodeJson(this.body);
  }
}
