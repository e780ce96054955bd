import type { Outcome } from './outcome.js';
import type { OutgoingMessage } from './sink.js';
import type { Envelope } from './source.js';

/** One call or delivery, as it is traced. */
export interface Trace {
  /** Its handler will run in the context that `work` has. */
  within<T>(work: () => T): T;
  /** `status` is missing if it has no outcome yet, and `error` is there if it failed. */
  judged(
    operation: string,
    key: readonly string[],
    status: Outcome<unknown>['status'] | undefined,
    error: unknown,
  ): void;
  parked(reason: string, error: unknown): void;
  /** `error` counts only if nothing has been judged: a rejection is thrown too. */
  end(error?: unknown): void;
}

type Headers = Readonly<Record<string, string>>;

/** Events cannot carry a context into a handler or onto a message, so tracing has these hooks. None throws. */
export interface Tracer {
  call(operation: string): Trace;
  /** `source` is the source's own name, which starts with its kind of broker. */
  delivery(source: string, consumer: string, envelope: Envelope): Trace;
  /** Returns the headers to store, with the trace context. */
  emit(topic: string, headers: Headers | undefined): Headers | undefined;
  send(sink: string, message: OutgoingMessage, send: () => Promise<unknown>): Promise<unknown>;
}

/** By application. Empty unless `onceward/otel` is in use. */
export const tracers = new Map<string, Tracer>();
