import type { ErrorRequestHandler, Request, RequestHandler } from 'express';
import type { ExternalOnce } from '../api.js';
import { NodeExchange } from './node/exchange.js';
import type { IdempotencyContext, IdempotencyOptions } from './options.js';
import { Protocol } from './protocol.js';

declare global {
  namespace Express {
    interface Request {
      /** On a request that the idempotency middleware has let through. */
      idempotency: IdempotencyContext;
    }
  }
}

const EXCHANGE = Symbol.for('onceward.exchange');
const WATCHED = Symbol.for('onceward.watched');

type Guarded = Request & { [EXCHANGE]?: NodeExchange<Request> };
type ErrorStep = (this: unknown, error: unknown, request: Guarded, ...rest: unknown[]) => unknown;

/** Middleware for Express 4 and 5, before or after the body parser. The handler finds its context in `req.idempotency`. */
// biome-ignore lint/suspicious/noExplicitAny: it fits a route with any parameters
export function idempotency<Tx>(once: ExternalOnce<Tx>, options: IdempotencyOptions<Request, Tx>): RequestHandler<any> {
  const protocol = new Protocol(once, options as IdempotencyOptions<Request>);

  return (request: Guarded, response, next) => {
    if (!protocol.guards(request, request.method, () => request.route !== undefined)) return next();
    const exchange = new NodeExchange<Request>({
      request,
      incoming: request,
      response,
      proceed(context) {
        watchErrors(request);
        request[EXCHANGE] = exchange;
        request.idempotency = context as IdempotencyContext;
        next();
      },
    });
    exchange.serve(protocol).catch((error: unknown) => exchange.hasProceeded || next(error));
  };
}

const watchedApps = new WeakSet<object>();
const passOn: ErrorRequestHandler = (error, _request, _response, next) => next(error);

/**
 * Express tells middleware nothing of a throw further on, and an error handler may answer one with a redirect or a
 * page, which would commit half of the writes. Every error handler is called through this method of the router's layers.
 */
function watchErrors({ app }: Request): void {
  if (watchedApps.has(app)) return;
  watchedApps.add(app);
  // Without any error handler, a throw would reach Express's last resort unseen.
  app.use(passOn);
  const { stack } = (app as { _router?: Request['app']['router'] })._router ?? app.router;
  const layer = Object.getPrototypeOf(stack[0]);
  if (layer[WATCHED]) return;
  const name = 'handleError' in layer ? 'handleError' : 'handle_error';
  const own: ErrorStep = layer[name];
  const watching: ErrorStep = function (error, request, ...rest) {
    request[EXCHANGE]?.noteThrow(error);
    return own.call(this, error, request, ...rest);
  };
  Object.assign(layer, { [name]: watching, [WATCHED]: true });
}
