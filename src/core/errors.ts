import { inspect } from 'node:util';

/** Stable across versions. docs/reference.md says what each one means. */
export type ErrorCode =
  | 'BROKER_UNAVAILABLE'
  | 'BATCH_UNFINISHED'
  | 'BUSY'
  | 'CLOSED'
  | 'COMMIT_UNKNOWN'
  | 'CONFLICT'
  | 'CONNECTION_LOST'
  | 'CONTENTION'
  | 'DUPLICATE_OPERATION'
  | 'EARLY'
  | 'INVALID_INPUT'
  | 'INVALID_KEY'
  | 'INVALID_OPTION'
  | 'LEASE_LOST'
  | 'LIMIT_EXCEEDED'
  | 'NO_TRANSACTIONS'
  | 'NOT_DURABLE'
  | 'NOT_FOUND'
  | 'NOT_IN_TRANSACTION'
  | 'POOL_STARVED'
  | 'ROW_MISSING'
  | 'SCHEMA_MISSING'
  | 'SCHEMA_TOO_NEW'
  | 'STORE_UNAVAILABLE'
  | 'TIMEOUT'
  | 'TRANSACTION_ABORTED'
  | 'TRANSACTION_ENDED'
  | 'TRANSACTION_MISUSE'
  | 'UNFINISHED'
  | 'UNKNOWN_OUTCOME'
  | 'UNKNOWN_STEP'
  | 'UNREADABLE_VALUE'
  | 'UNSTORABLE_VALUE';

/** A fault. Branch on `code`; the message says what to do next. */
export class OncewardError extends Error {
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, cause?: unknown) {
    super(message, cause === undefined ? undefined : { cause });
    this.code = code;
  }
}
brand(OncewardError, 'OncewardError');

/** Thrown by a handler to refuse for good: its writes are undone, and the refusal is kept and replayed. */
export class Rejection<Details = unknown> extends Error {
  readonly code: string;
  readonly details: Details | undefined;

  constructor(code: string, details?: Details) {
    super(code);
    this.code = code;
    this.details = details;
  }
}
brand(Rejection, 'Rejection');

/** Thrown by an external call that is certain to have done nothing, so that it may be made again. */
export class NoEffect extends Error {
  constructor(cause?: unknown) {
    super(cause === undefined ? 'The call had no effect.' : messageOf(cause), { cause });
  }
}
brand(NoEffect, 'NoEffect');

/** Makes `instanceof` hold between two loaded copies of the package. Subclasses keep the ordinary test. */
function brand(type: abstract new (...args: never[]) => Error, name: string): void {
  const mark = Symbol.for(`onceward.${name}`);
  Object.defineProperties(type.prototype, {
    [mark]: { value: true },
    name: { value: name, writable: true, configurable: true },
  });
  Object.defineProperty(type, Symbol.hasInstance, {
    value(this: unknown, value: unknown): boolean {
      if (this !== type) return Function.prototype[Symbol.hasInstance].call(this, value);
      return typeof value === 'object' && value !== null && mark in value;
    },
  });
}

export function hasCode(error: unknown, ...codes: ErrorCode[]): error is OncewardError {
  return error instanceof OncewardError && codes.includes(error.code);
}

/** The `code` that drivers and Node put on their errors. */
export function codeOf(error: unknown): string | undefined {
  const code = (error as { code?: unknown } | null | undefined)?.code;
  return typeof code === 'string' ? code : undefined;
}

export function messageOf(error: unknown): string {
  // A refused connection to a host with several addresses has a code but no message.
  if (error instanceof Error) return String(error.message || codeOf(error) || error.name);
  return typeof error === 'string' ? error : inspect(error, { depth: 1 });
}

export interface ErrorSummary {
  name: string;
  message: string;
  code?: string | undefined;
  stack?: string | undefined;
}

const LONGEST_ERROR_TEXT = 4000;

/** What is stored of an error. */
export function summarize(error: unknown): ErrorSummary {
  const isError = error instanceof Error;
  return {
    name: isError ? String(error.name) : typeof error,
    message: messageOf(error).slice(0, LONGEST_ERROR_TEXT),
    code: codeOf(error),
    stack: isError ? String(error.stack).slice(0, LONGEST_ERROR_TEXT) : undefined,
  };
}
