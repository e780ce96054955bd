import { promisify } from 'node:util';
import { brotliDecompress, unzip } from 'node:zlib';
import { encodeJson } from '../core/json.js';

/** By lower-case name. An empty list takes away a header that earlier middleware has set. */
export type ReplyHeaders = Record<string, string | string[]>;

/** Its headers are those that differ from what was set before the guard, so each replay gets its own CORS headers. */
export interface Reply {
  readonly status: number;
  readonly headers: ReplyHeaders;
  readonly body: Buffer;
}

/** Stored format, and what `whenUnknown` or an operator gives as the value. Any other `body` is sent as JSON. */
export interface KeptResponse {
  status: number;
  headers?: ReplyHeaders | undefined;
  body?: unknown;
}

export const NO_BYTES: Buffer = Buffer.alloc(0);

/** A lone chunk is not copied. */
export const joined = (chunks: readonly Buffer[]): Buffer =>
  chunks.length > 1 ? Buffer.concat(chunks) : (chunks[0] ?? NO_BYTES);

/** They describe one trip over one connection, and the body is framed anew for each. */
const FRAMING = new Set(['content-length', 'transfer-encoding', 'trailer']);
const NEVER_KEPT = new Set(['set-cookie', 'date', 'connection', 'keep-alive']);

const DECODERS = new Map<string, (bytes: Buffer) => Promise<Buffer>>([
  ['gzip', promisify(unzip)],
  ['deflate', promisify(unzip)],
  ['br', promisify(brotliDecompress)],
]);

export const hasBody = (status: number): boolean => status !== 204 && status !== 205 && status !== 304;

/** As Node and the frameworks hold them. */
export type AnyHeaders = Readonly<Record<string, string | number | readonly string[] | undefined>>;

export function changedHeaders(before: AnyHeaders, after: AnyHeaders): ReplyHeaders {
  const changed: ReplyHeaders = {};
  for (const name in before) if (after[name] === undefined) changed[name] = [];
  for (const name in after) {
    const value = after[name];
    if (value === undefined || FRAMING.has(name) || (name in before && String(before[name]) === String(value)))
      continue;
    changed[name] = typeof value === 'object' ? value.map(String) : String(value);
  }
  return changed;
}

export function toKept({ status, headers, body }: Reply): KeptResponse {
  const kept: ReplyHeaders = {};
  for (const name in headers) if (!NEVER_KEPT.has(name)) kept[name] = headers[name] as ReplyHeaders[string];
  return { status, headers: kept, body };
}

/** An operator may give no value, or a bare receipt. */
function fromKept(value: unknown): Reply {
  const { status } = (value ?? {}) as { status?: unknown };
  const isResponse = typeof status === 'number' && Number.isInteger(status) && status >= 200 && status <= 599;
  const kept = isResponse ? (value as KeptResponse) : { status: value === undefined ? 204 : 200, body: value };
  const { body = NO_BYTES } = kept;
  const headers: ReplyHeaders = {};
  if (!(body instanceof Uint8Array)) {
    headers['content-type'] = `${typeof body === 'string' ? 'text/plain' : 'application/json'}; charset=utf-8`;
  }
  for (const [name, each] of Object.entries(kept.headers ?? {})) headers[name.toLowerCase()] = each;
  if (Buffer.isBuffer(body)) return { status: kept.status, headers, body };
  const isReady = typeof body === 'string' || body instanceof Uint8Array;
  return {
    status: kept.status,
    headers,
    body: Buffer.from(isReady ? (body as string) : encodeJson('The response', body)),
  };
}

/** The same bytes, unless they were compressed for a client that could read that, and this one cannot. */
export async function toReplay(value: unknown, acceptEncoding = ''): Promise<Reply> {
  const reply = fromKept(value);
  const { headers } = reply;
  headers['idempotent-replayed'] = 'true';
  const encoding = String(headers['content-encoding']);
  const decode = DECODERS.get(encoding);
  if (!decode || !/accept-encoding/i.test(String(headers.vary)) || accepts(acceptEncoding, encoding)) return reply;
  return { ...reply, headers: { ...headers, 'content-encoding': [] }, body: await decode(reply.body) };
}

/** Whether the header lists that encoding or `*`, with a weight above zero. */
function accepts(acceptEncoding: string, encoding: string): boolean {
  return new RegExp(`(?:^|,)\\s*(?:${encoding}|\\*)\\s*(?:$|,|;\\s*q=(?:1|0\\.0*[1-9]))`, 'i').test(acceptEncoding);
}
