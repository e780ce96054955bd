import type { FastifyPluginCallback, FastifyReply, FastifyRequest, RouteHandlerMethod } from 'fastify';
import type { ExternalOnce } from '../api.js';
import { OncewardError } from '../core/errors.js';
import { BodyTap } from './node/body-tap.js';
import { NodeExchange } from './node/exchange.js';
import type { ApplicationOptions, IdempotencyContext } from './options.js';
import type { Protocol } from './protocol.js';
import { protocolPicker, type RouteSetting } from './routes.js';

declare module 'fastify' {
  interface FastifyRequest {
    /** In the handler of a guarded route. */
    idempotency: IdempotencyContext;
  }
  interface FastifyContextConfig {
    idempotency?: RouteSetting<FastifyRequest>;
  }
}

const WRAPPED = Symbol('wrapped');
const STATE = Symbol('state');

interface State {
  readonly protocol: Protocol<FastifyRequest>;
  readonly tap: BodyTap | undefined;
  exchange?: NodeExchange<FastifyRequest>;
}

type Guarded = FastifyRequest & { [STATE]?: State | null };

/** A plugin for the routes that are added after it, in its context. A route's `config.idempotency` overrides the options. */
export function idempotency<Tx>(
  once: ExternalOnce<Tx>,
  options: ApplicationOptions<FastifyRequest, Tx>,
): FastifyPluginCallback {
  const protocolFor = protocolPicker<FastifyRequest>(once, options);

  const plugin: FastifyPluginCallback = (app, _, done) => {
    app.decorateRequest('idempotency', null as never).decorateRequest(STATE, null);

    // Around the handler, not in a hook: a route's own hooks, which authenticate, must come first.
    app.addHook('onRoute', (route) => {
      if (!protocolFor(route.config?.idempotency)) return;
      route.config = Object.assign({ [WRAPPED]: true }, route.config);
      route.handler = guarding(route.handler);
    });

    app.addHook('onRequest', (request: Guarded, _reply, next) => {
      const { config, url } = request.routeOptions;
      const protocol = url === undefined ? undefined : protocolFor(config.idempotency);
      if (!protocol?.guardsMethod(request.method, () => config.idempotency !== undefined)) return next();
      if (!(WRAPPED in config)) return next(tooEarly());
      request[STATE] = { protocol, tap: BodyTap.on(request.raw, protocol.internals.limits.inputBytes) };
      next();
    });

    app.addHook('onError', (request: Guarded, _reply, error, next) => {
      request[STATE]?.exchange?.noteThrow(error);
      next();
    });
    done();
  };
  // Its hooks are for the context that registers it, not for one of its own.
  return Object.assign(plugin, {
    [Symbol.for('skip-override')]: true,
    [Symbol.for('fastify.display-name')]: 'onceward',
  });
}

function guarding(handler: RouteHandlerMethod): RouteHandlerMethod {
  return function (request: Guarded, reply) {
    const state = request[STATE];
    if (!state?.protocol.guards(request, request.method, () => true)) return handler.call(this, request, reply);
    const exchange = new NodeExchange({
      request,
      incoming: request.raw,
      response: reply.raw,
      pendingHeaders: reply.getHeaders(),
      tap: state.tap,
      proceed: (context) => {
        request.idempotency = context as IdempotencyContext;
        void answerWith(reply, exchange, () => handler.call(this, request, reply));
      },
    });
    state.exchange = exchange;
    exchange.serve(state.protocol).catch((error: unknown) => exchange.hasProceeded || sendError(reply, error));
    return undefined;
  };
}

/** What Fastify does with a handler's result, except that it also answers a client that has gone. */
async function answerWith(
  reply: FastifyReply,
  exchange: NodeExchange<FastifyRequest>,
  handle: () => unknown,
): Promise<void> {
  try {
    const result = handle();
    const isPromised = result !== reply && typeof (result as PromiseLike<unknown> | undefined)?.then === 'function';
    const payload = isPromised ? await result : result;
    if (payload === reply || reply.sent || reply.raw.headersSent) return;
    if (payload !== undefined || isPromised) reply.send(payload);
  } catch (error) {
    exchange.noteThrow(error);
    sendError(reply, error);
  }
}

function sendError(reply: FastifyReply, error: unknown): void {
  if (reply.sent || reply.raw.headersSent) reply.log.error({ err: error }, 'error after the answer had begun');
  else reply.send(error instanceof Error ? error : Object.assign(new Error('The handler threw'), error));
}

const tooEarly = (): OncewardError =>
  new OncewardError(
    'INVALID_OPTION',
    'This route was added before the idempotency plugin had loaded. Use `await app.register(...)` first.',
  );
