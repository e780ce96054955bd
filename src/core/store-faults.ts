import { hasCode, messageOf, OncewardError } from './errors.js';

export const storeUnavailable = (cause: unknown): OncewardError =>
  new OncewardError(
    'STORE_UNAVAILABLE',
    `The store cannot be used: ${messageOf(cause)}. It is safe to try again.`,
    cause,
  );

export const noAnswer = (waitedMs: number): Error => new Error(`no answer within ${waitedMs} ms`);

export const commitUnknown = (cause: unknown): OncewardError =>
  new OncewardError(
    'COMMIT_UNKNOWN',
    `The commit got no reply, and may have gone through: ${messageOf(cause)}. Repeat an operation with the same key: it runs only if it has not.`,
    cause,
  );

/** The same failure, for a request that is known to have written nothing. */
export const harmless = (error: unknown): unknown =>
  hasCode(error, 'COMMIT_UNKNOWN') ? storeUnavailable(error.cause) : error;

export const noTransactions = (feature: string): OncewardError =>
  new OncewardError(
    'NO_TRANSACTIONS',
    `${feature} needs a store that shares a transaction with your writes, such as pgStore(pool) or sqliteStore(path). This one can only run external calls.`,
  );
