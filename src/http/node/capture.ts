import type { OutgoingHttpHeaders, ServerResponse } from 'node:http';
import type { Readable } from 'node:stream';
import type { Handled } from '../exchange.js';
import { type AnyHeaders, changedHeaders, joined, NO_BYTES } from '../reply.js';

const CAPTURE = Symbol('capture');

type Captured = ServerResponse & { [CAPTURE]: Capture; _closed: boolean };
type Chunk = string | Uint8Array;

/** Shared by all responses, since V8 is slow with getters that are made anew for each. */
const HEADERS_SENT = flag('headersSent', (capture) => capture.hasBegun);
const WRITABLE_ENDED = flag('writableEnded', (capture) => capture.hasEnded);

function flag(name: keyof ServerResponse, whileHeld: (capture: Capture) => boolean): PropertyDescriptor {
  return {
    configurable: true,
    get(this: Captured): boolean {
      return this[CAPTURE].isHeld ? whileHeld(this[CAPTURE]) : Reflect.get(Object.getPrototypeOf(this), name, this);
    },
  };
}

/**
 * Holds back all that is written to a response, and lets its writer believe that it has been sent, to a client that
 * is still there. Middleware that wraps the response later, such as compression, writes into this too.
 */
export class Capture {
  isHeld = true;
  hasBegun = false;
  hasEnded = false;
  readonly #response: Captured;
  readonly #before: AnyHeaders;
  readonly #mostBytes: number;
  readonly #resolve: (handled: Handled) => void;
  readonly #reject: (error: unknown) => void;
  readonly #own: Pick<ServerResponse, 'writeHead' | 'write' | 'end' | 'flushHeaders' | 'destroy' | 'emit'>;
  readonly #chunks: Buffer[] = [];
  #bytes = 0;
  #head: Pick<Handled['reply'], 'status' | 'headers'> = { status: 0, headers: {} };
  #thrown: Handled['thrown'];
  #hasHungUp = false;

  constructor(
    response: ServerResponse,
    before: AnyHeaders,
    mostBytes: number,
    resolve: (handled: Handled) => void,
    reject: (error: unknown) => void,
  ) {
    this.#response = response as Captured;
    this.#before = before;
    this.#mostBytes = mostBytes;
    this.#resolve = resolve;
    this.#reject = reject;
    const { writeHead, write, end, flushHeaders, destroy, emit } = response;
    this.#own = { writeHead, write, end, flushHeaders, destroy, emit };
    this.#response[CAPTURE] = this;
    response.writeHead = this.#writeHead.bind(this) as typeof writeHead;
    response.write = this.#write.bind(this) as typeof write;
    response.end = this.#end.bind(this) as typeof end;
    response.flushHeaders = this.#begin.bind(this);
    response.destroy = this.#destroy.bind(this);
    response.emit = this.#emit.bind(this) as typeof emit;
    Object.defineProperty(response, 'headersSent', HEADERS_SENT);
    Object.defineProperty(response, 'writableEnded', WRITABLE_ENDED);
    if (response.destroyed) this.#hideHangUp();
  }

  /** The framework is about to make an answer of a throw, which it cannot once another has begun. */
  noteThrow(error: unknown): void {
    if (this.hasBegun) this.#reject(error);
    this.#thrown ??= { error };
  }

  /** Gives the response back, as it was to the middleware before the guard. */
  release(): void {
    this.isHeld = false;
    const response = Object.assign(this.#response, this.#own);
    if (!this.#hasHungUp) return;
    response.destroyed = response._closed = true;
    process.nextTick(() => response.emit('close'));
  }

  #writeHead(status: number, ...rest: (string | OutgoingHttpHeaders | string[] | undefined)[]): ServerResponse {
    const response = this.#response;
    if (this.hasBegun) return response;
    if (!(status >= 200 && status <= 999)) throw new RangeError(`${status} is not the status of a final response`);
    const headers = rest.find((each) => typeof each === 'object');
    if (Array.isArray(headers)) {
      const flat = Array.isArray(headers[0]) ? headers.flat() : headers;
      for (let at = 0; at < flat.length; at += 2) response.removeHeader(flat[at] as string);
      for (let at = 0; at < flat.length; at += 2) response.appendHeader(flat[at] as string, flat[at + 1] as string);
    } else for (const name in headers) response.setHeader(name, headers[name] as string);
    response.statusCode = status;
    this.hasBegun = true;
    this.#head = { status: Math.trunc(status), headers: changedHeaders(this.#before, response.getHeaders()) };
    return response;
  }

  /** Through the response's own method, which later middleware may have wrapped to set its last headers. */
  #begin(): void {
    if (!this.hasBegun) this.#response.writeHead(this.#response.statusCode);
  }

  #write(chunk: Chunk, ...rest: unknown[]): boolean {
    if (this.hasEnded || !this.isHeld || this.#bytes > this.#mostBytes) return false;
    // A copy, since the writer may use its buffer again.
    const bytes = Buffer.from(chunk as string, typeof rest[0] === 'string' ? (rest[0] as BufferEncoding) : undefined);
    this.#begin();
    this.#chunks.push(bytes);
    this.#bytes += bytes.byteLength;
    if (this.#bytes > this.#mostBytes) this.#finish();
    const callback = rest.at(-1);
    if (typeof callback === 'function') process.nextTick(callback);
    return true;
  }

  #end(chunk?: Chunk | (() => void) | null, encoding?: unknown, last?: unknown): ServerResponse {
    const callback = [chunk, encoding, last].find((each) => typeof each === 'function');
    if (callback) this.#response.once('close', callback as () => void);
    if (chunk && chunk !== callback) this.#write(chunk as Chunk, encoding === callback ? undefined : encoding);
    if (this.hasEnded || !this.isHeld) return this.#response;
    this.#begin();
    this.hasEnded = true;
    this.#finish();
    return this.#response;
  }

  #finish(): void {
    const isTooLarge = this.#bytes > this.#mostBytes;
    const body = isTooLarge ? NO_BYTES : joined(this.#chunks);
    const { status, headers } = this.#head;
    this.#resolve({ reply: { status, headers, body }, isTooLarge, thrown: this.#thrown });
  }

  #destroy(error?: Error): ServerResponse {
    this.#reject(error ?? new Error('The response was destroyed before it had ended.'));
    return this.#response;
  }

  #emit(event: string | symbol, ...args: unknown[]): boolean {
    if (event === 'pipe') this.#watchSource(args[0] as Readable);
    if (event !== 'close') return this.#own.emit.call(this.#response, event, ...args);
    this.#hideHangUp();
    return true;
  }

  /** `pipe` leaves the response open for good when its source fails. */
  #watchSource(source: Readable): void {
    source.once('close', () => source.readableEnded === false && this.#destroy(source.errored ?? undefined));
  }

  /** A stream that is piped to the response would otherwise stop, and leave its effect without a record. */
  #hideHangUp(): void {
    this.#hasHungUp = true;
    this.#response.destroyed = this.#response._closed = false;
  }
}
