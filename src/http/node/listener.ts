import type { IncomingMessage, ServerResponse } from 'node:http';
import type { ExternalOnce } from '../../api.js';
import { requireFunction } from '../../core/options.js';
import type { ContextOf, IdempotencyOptions, OptionsOf } from '../options.js';
import { Protocol } from '../protocol.js';
import { UNGUARDED } from '../unguarded.js';
import { NodeExchange } from './exchange.js';

/** A listener for `node:http`. What `handler` or the options' functions throw is answered with 500, and goes to `onError`. */
export function idempotency<
  Tx,
  Effects extends 'atomic' | 'external',
  Request extends IncomingMessage = IncomingMessage,
>(
  once: ExternalOnce<Tx>,
  options: OptionsOf<Effects, Request, Tx> & { onError?: (error: unknown, request: Request) => void },
  handler: (request: Request, response: ServerResponse, context: ContextOf<Effects, Tx>) => unknown,
): (request: Request, response: ServerResponse) => Promise<void> {
  const { onError = (error: unknown) => console.error(error), ...rest } = options ?? {};
  const protocol = new Protocol(once, rest as IdempotencyOptions<Request>);
  requireFunction('The handler', handler);

  return async (request, response) => {
    async function proceed(context: object): Promise<void> {
      try {
        await handler(request, response, context as ContextOf<Effects, Tx>);
      } catch (error) {
        exchange.abandon(error);
        onError(error, request);
      }
    }
    const exchange = new NodeExchange({ request, incoming: request, response, proceed });
    try {
      if (protocol.guards(request, exchange.method)) await exchange.serve(protocol);
      else await handler(request, response, UNGUARDED);
    } catch (error) {
      if (exchange.hasProceeded) return;
      if (response.headersSent) response.destroy();
      else exchange.fail();
      onError(error, request);
    }
  };
}
