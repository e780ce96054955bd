import type { ExternalOnce } from '../api.js';
import { requireFunction } from '../core/options.js';
import type { ContextOf, IdempotencyOptions, OptionsOf } from './options.js';
import { Protocol } from './protocol.js';
import { UNGUARDED } from './unguarded.js';
import { readWebBody, targetOf, toHandled, toResponse } from './web.js';

/** Remix, SvelteKit and Next.js end a successful POST by throwing its redirect. To roll that back would lose it. */
function thrownAnswer(thrown: unknown): Response {
  if (thrown instanceof Response) return thrown;
  const { digest, status, location } = (thrown ?? {}) as { digest?: unknown; status?: unknown; location?: unknown };
  const [, target = location, code = status] = /^NEXT_REDIRECT;\w+;(.*);(3\d\d);$/.exec(String(digest)) ?? [];
  if (typeof target !== 'string' || !/^3\d\d$/.test(String(code))) throw thrown;
  return new Response(null, { status: Number(code), headers: { location: target } });
}

/** Wraps a handler from `Request` to `Response`, such as a Next.js route. Further arguments follow the context. */
export function idempotentHandler<
  Tx,
  Effects extends 'atomic' | 'external',
  Incoming extends Request = Request,
  Rest extends unknown[] = [],
>(
  once: ExternalOnce<Tx>,
  options: OptionsOf<Effects, Incoming, Tx>,
  handler: (request: Incoming, context: ContextOf<Effects, Tx>, ...rest: Rest) => Response | Promise<Response>,
): (request: Incoming, ...rest: Rest) => Promise<Response> {
  const protocol = new Protocol(once, options as IdempotencyOptions<Incoming>);
  requireFunction('The handler', handler);

  return async (request, ...rest) => {
    if (!protocol.guards(request, request.method)) return handler(request, UNGUARDED, ...rest);
    const reply = await protocol.serve({
      request,
      method: request.method,
      target: targetOf(request.url),
      header: (name) => request.headers.get(name) ?? undefined,
      readBody: (mostBytes) => readWebBody(request, mostBytes),
      async run(context, mostBytes) {
        const answer = async (): Promise<Response> => handler(request, context as ContextOf<Effects, Tx>, ...rest);
        return toHandled(await answer().catch(thrownAnswer), {}, mostBytes);
      },
    });
    return toResponse(reply, {});
  };
}
