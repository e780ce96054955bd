import type { Body } from './body.js';
import type { Handled } from './exchange.js';
import { requestTooLarge } from './problems.js';
import { changedHeaders, hasBody, NO_BYTES, type Reply, type ReplyHeaders } from './reply.js';

// Between the web's `Request` and `Response` and the protocol's own terms.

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
