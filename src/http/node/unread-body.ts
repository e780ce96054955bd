import type { IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';

/** For each connection, how many of its requests have a body that is waiting for its parser. */
const waiting = new WeakMap<Socket, number>();

const READABLE: PropertyDescriptor = {
  configurable: true,
  get(this: Socket): boolean {
    return Boolean(waiting.get(this)) || Reflect.get(Object.getPrototypeOf(this), 'readable', this);
  },
};

/**
 * Keeps a body that has arrived in full readable, though its client may go while the request waits for its key. Node
 * would destroy it, and body-parser would skip it and let the handler run without. Returns a function that ends this.
 */
export function keepReadable(request: IncomingMessage): () => void {
  const { socket, destroy } = request;
  if (!waiting.has(socket)) Object.defineProperty(socket, 'readable', READABLE);
  waiting.set(socket, (waiting.get(socket) ?? 0) + 1);
  let putOff: [error?: Error | undefined] | undefined;
  request.destroy = (error) => {
    if (request.readableEnded || !socket.destroyed) return destroy.call(request, error);
    putOff = [error];
    return request;
  };
  return () => {
    waiting.set(socket, (waiting.get(socket) ?? 1) - 1);
    request.destroy = destroy;
    if (putOff) request.destroy(...putOff);
  };
}
