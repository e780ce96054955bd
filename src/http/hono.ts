import { isUtf8 } from 'node:buffer';
import { IncomingMessage } from 'node:http';
import type { Context, Env, MiddlewareHandler } from 'hono';
import { matchedRoutes } from 'hono/route';
import type { ExternalOnce } from '../api.js';
import { type Body, isJson } from './body.js';
import { BodyTap } from './node/body-tap.js';
import type { ContextOf, IdempotencyOptions, OptionsOf } from './options.js';
import { Protocol } from './protocol.js';
import { headersOf, readWebBody, targetOf, toHandled, toResponse } from './web.js';

const BYTE_ORDER_MARK = 0xef;

/** Middleware. The handler finds its context in `c.var.idempotency`. */
// biome-ignore lint/suspicious/noExplicitAny: as in Hono's own middleware, so that `caller` can read any variable
export function idempotency<Tx, Effects extends 'atomic' | 'external', E extends Env = any>(
  once: ExternalOnce<Tx>,
  options: OptionsOf<Effects, Context<E>, Tx>,
): MiddlewareHandler<{ Variables: { idempotency: ContextOf<Effects, Tx> } }> {
  const protocol = new Protocol(once, options as IdempotencyOptions<Context>);

  return async (c: Context, next) => {
    const { req } = c;
    if (!protocol.guards(c, req.method, () => routesOf(c)[req.routeIndex]?.method === req.method)) return next();
    // With a type, since a response without any header may be given one.
    const { 'content-type': _, ...before } = headersOf(c.newResponse('', 200, { 'content-type': '' }).headers);
    const reply = await protocol.serve({
      request: c,
      method: req.method,
      target: targetOf(req.url),
      header: (name) => req.header(name),
      readBody: (mostBytes) => readBody(c, mostBytes),
      async run(context, mostBytes) {
        c.set('idempotency', context);
        await next();
        if (!c.finalized) throw new TypeError('The handler must return a Response.');
        return toHandled(c.res, before, mostBytes, c.error && { error: c.error });
      },
    });
    // Or Hono would merge in the headers of an answer that is not sent.
    c.res = undefined;
    c.res = toResponse(reply, before);
  };
}

/** Hono 5 has only the helper, which cannot read the requests of an application that loads Hono 4 with `require`. */
function routesOf(c: Context): ReturnType<typeof matchedRoutes> {
  return Reflect.get(c.req, 'matchedRoutes') ?? matchedRoutes(c);
}

/** On Node, Hono's request is a thin wrapper until its stream is asked for, which costs more than all that we do. */
function tapOf(request: Request, mostBytes: number): BodyTap | undefined {
  const wrapped = Object.getOwnPropertySymbols(request).map((name) => Reflect.get(request, name));
  const incoming = wrapped.find((each) => each instanceof IncomingMessage);
  return incoming && BodyTap.on(incoming, mostBytes);
}

async function readBody({ req }: Context, mostBytes: number): Promise<Body | undefined> {
  const [cached] = Object.keys(req.bodyCache);
  if (cached === undefined) {
    const tap = isJson(req.header('content-type')) && tapOf(req.raw, mostBytes);
    if (!tap) return readWebBody(req.raw, mostBytes);
    const bytes = await tap.all();
    // So that the handler has it even if the client goes. Hono derives JSON from either.
    const isText = isUtf8(bytes) && bytes[0] !== BYTE_ORDER_MARK;
    const form = isText ? { text: bytes.toString() } : { arrayBuffer: new Uint8Array(bytes).buffer };
    for (const [name, value] of Object.entries(form)) Object.assign(req.bodyCache, { [name]: Promise.resolve(value) });
    return { bytes, type: req.header('content-type') };
  }
  // A form that is all that is left gets a new boundary.
  const source = new Response(cached === 'formData' ? await req.formData() : await req.arrayBuffer());
  const type = source.headers.get('content-type') ?? req.header('content-type');
  return { bytes: Buffer.from(await source.arrayBuffer()), type };
}
