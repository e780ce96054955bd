import type { ExternalOnce } from '../api.js';
import { requireFunction } from '../core/options.js';
import type { Body } from './body.js';
import type { ContextOf, IdempotencyOptions, OptionsOf } from './options.js';
import { requestTooLarge } from './problems.js';
import { Protocol } from './protocol.js';
import { changedHeaders, hasBody, NO_BYTES, type Reply, type Headers as ReplyHeaders } from './reply.js';
import { UNGUARDED } from './unguarded.js';
import type { Handled } from './visit.js';

/** Nothing if there are more than `mostBytes`. */
async function readAll(stream: ReadableStream<Uint8Array> | null, mostBytes: number): Promise<Buffer | undefined> {
  if (!stream) return NO_BYTES;
  const reader = stream.getReader();
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for (let next = await reader.read(); !next.done; next = await reader.read()) {
    bytes += next.value.byteLength;
    chunks.push(next.value);
    // Not awaited: cancelling a clone waits for its original.
    if (bytes > mostBytes) return void reader.cancel().catch(() => {});
  }
  return Buffer.concat(chunks);
}

export const targetOf = (url: string): string => url.slice(url.indexOf('/', url.indexOf('//') + 2));

/** It reads a clone, so that the handler gets the very request, with whatever a framework has added to it. */
export async function readWebBody(request: Request, mostBytes: number): Promise<Body | undefined> {
  if (request.bodyUsed) return undefined;
  const isAnnounced = Number(request.headers.get('content-length')) > mostBytes;
  const bytes = isAnnounced ? undefined : await readAll(request.clone().body, mostBytes);
  if (!bytes) throw requestTooLarge(mostBytes);
  return { bytes, type: request.headers.get('content-type') ?? undefined };
}

export function headersOf(headers: Headers): ReplyHeaders {
  const all: ReplyHeaders = Object.fromEntries(headers);
  if (all['set-cookie']) all['set-cookie'] = headers.getSetCookie();
  return all;
}

export async function toHandled(
  response: Response,
  before: ReplyHeaders,
  mostBytes: number,
  thrown?: Handled['thrown'],
): Promise<Handled> {
  const { status } = response;
  if (!(status >= 200)) throw new TypeError('The handler must return a Response.');
  const headers = changedHeaders(before, headersOf(response.headers));
  const body = await readAll(response.body, mostBytes);
  return { reply: { status, headers, body: body ?? NO_BYTES }, isTooLarge: !body, thrown };
}

export function toResponse({ status, headers, body }: Reply, before: ReplyHeaders): Response {
  const pairs = Object.entries({ ...before, ...headers }).flatMap(([name, value]) =>
    [value].flat().map((each) => [name, each]),
  );
  return new Response(hasBody(status) ? body : null, { status, headers: pairs as [string, string][] });
}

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
