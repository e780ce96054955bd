import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Body } from '../body.js';
import { type Exchange, type Handled, NotReached, type RequestContext } from '../exchange.js';
import { problem, SEND_AGAIN } from '../problems.js';
import type { Protocol } from '../protocol.js';
import { type AnyHeaders, hasBody, NO_BYTES, type Reply } from '../reply.js';
import { BodyTap } from './body-tap.js';
import { Capture } from './capture.js';
import { expectProperties } from './dictionary.js';
import { type Parsed, parsedBody } from './parsed-body.js';
import { keepReadable } from './unread-body.js';

const WRITERS = ['setHeader', 'appendHeader', 'removeHeader', 'writeHead', 'flushHeaders', 'write', 'end'];

interface NodeParts<Request> {
  readonly request: Request;
  readonly incoming: IncomingMessage & { originalUrl?: string };
  readonly response: ServerResponse;
  /** Headers that the framework has been given, and has not put on the response yet. */
  readonly pendingHeaders?: AnyHeaders | undefined;
  /** One that was put on before any parser ran. */
  readonly tap?: BodyTap | undefined;
  /** Hands the request on to its handler. */
  proceed(context: RequestContext): void;
}

/** A request of any framework that runs on Node's own request and response. */
export class NodeExchange<Request extends object> implements Exchange<Request> {
  readonly request: Request;
  readonly method: string;
  readonly target: string;
  readonly #parts: NodeParts<Request>;
  readonly #before: AnyHeaders;
  #capture: Capture | undefined;
  #letBodyGo: (() => void) | undefined;
  #abandon: ((error: unknown) => void) | undefined;

  constructor(parts: NodeParts<Request>) {
    const { incoming, response } = parts;
    expectProperties(incoming);
    expectProperties(response);
    this.#parts = parts;
    this.request = parts.request;
    this.method = String(incoming.method);
    this.target = incoming.originalUrl ?? String(incoming.url);
    this.#before = parts.pendingHeaders ?? response.getHeaders();
  }

  /** Once this is true, an error can no longer be handed to the framework. */
  get hasProceeded(): boolean {
    return this.#capture !== undefined;
  }

  /** Answers the request. If it rejects before the handler was reached, nothing has been sent. */
  async serve(protocol: Protocol<Request>): Promise<void> {
    try {
      this.#send(await protocol.serve(this));
    } catch (error) {
      if (this.hasProceeded) this.fail();
      throw error;
    } finally {
      this.#letBodyGo?.();
    }
  }

  fail(): void {
    this.#send(problem('failed', SEND_AGAIN));
  }

  /** The framework is about to answer for a handler that threw. */
  noteThrow(error: unknown): void {
    this.#capture?.noteThrow(error);
  }

  /** The handler threw, and nobody will answer for it. */
  abandon(error: unknown): void {
    this.#abandon?.(error);
  }

  header(name: string): string | undefined {
    return this.#parts.incoming.headers[name]?.toString();
  }

  async readBody(mostBytes: number): Promise<Body | undefined> {
    const { incoming, tap = BodyTap.on(incoming, mostBytes) } = this.#parts;
    const type = this.header('content-type');
    if (tap) {
      const bytes = await tap.all();
      if (incoming.readableLength > 0 && incoming.httpVersionMajor === 1) this.#letBodyGo = keepReadable(incoming);
      return { bytes, type };
    }
    const isEmpty =
      incoming.httpVersionMajor === 1 && !this.header('transfer-encoding') && !Number(this.header('content-length'));
    return isEmpty ? { bytes: NO_BYTES, type } : await parsedBody(this.request as Parsed, type);
  }

  run(context: RequestContext, mostBytes: number): Promise<Handled> {
    const { response, proceed } = this.#parts;
    return new Promise((resolve, reject) => {
      // Such as by a time-out further out, while this request waited for its key.
      if (response.headersSent) throw new NotReached('The request has been answered already.');
      this.#abandon = reject;
      this.#capture = new Capture(response, this.#before, mostBytes, resolve, reject);
      proceed(context);
    });
  }

  #send({ status, headers, body }: Reply): void {
    const { response } = this.#parts;
    this.#capture?.release();
    if (response.headersSent) return;
    const wanted = { ...this.#before, ...headers };
    const present = response.getHeaders();
    for (const name in present) if (!Object.hasOwn(wanted, name)) response.removeHeader(name);
    for (const name in wanted) {
      const value = wanted[name];
      if (value === undefined || (Array.isArray(value) && value.length === 0)) response.removeHeader(name);
      else if (value !== present[name]) response.setHeader(name, value);
    }
    if (hasBody(status)) response.setHeader('Content-Length', body.byteLength);
    response.statusCode = status;
    response.end(hasBody(status) ? body : undefined);
    if (this.#capture?.hasEnded === false) this.mute();
  }

  /** For a handler that is still at work, and would fail in ways that nobody catches if it wrote now. */
  mute(): void {
    const { response } = this.#parts;
    for (const name of WRITERS) Object.assign(response, { [name]: () => name !== 'write' && response });
  }
}
