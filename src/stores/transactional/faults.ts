import { messageOf, OncewardError } from '../../core/errors.js';

// What the transactional stores tell users, kept apart so that the logic reads in one piece.

export const connectionLost = (cause: unknown): OncewardError =>
  new OncewardError(
    'CONNECTION_LOST',
    `The connection was lost before the commit: ${messageOf(cause)}. Nothing was written, so it is safe to try again.`,
    cause,
  );

export const busy = (cause: unknown): OncewardError =>
  new OncewardError('BUSY', 'Another transaction holds a lock that this one needs. Try again shortly.', cause);

export const timedOut = (timeoutMs: number): OncewardError =>
  new OncewardError(
    'TIMEOUT',
    `The handler was not done after ${timeoutMs} ms, so its writes were undone. If it calls another operation, that waits for a second connection: pass { tx } to an atomic one, and call an external one after the commit. Otherwise raise \`timeout\`.`,
  );

export const transactionAborted = (cause: unknown): OncewardError =>
  new OncewardError(
    'TRANSACTION_ABORTED',
    `The database rolled the transaction back${cause ? ` after an error that the handler caught: ${messageOf(cause)}` : ''}. Let such errors leave the handler, or wrap the statement in a savepoint if the database has those.`,
    cause,
  );

export const transactionEnded = (): OncewardError =>
  new OncewardError(
    'TRANSACTION_ENDED',
    'This tx belongs to a transaction that has ended. Await every query inside the handler, and keep neither tx nor its statements for later.',
  );

export const notInTransaction = (cause?: unknown): OncewardError =>
  new OncewardError(
    'NOT_IN_TRANSACTION',
    '{ tx } must be an open transaction of this store’s own library, not its pool or root client. Begin one first, or use once.transaction().',
    cause,
  );

export const inUse = (): OncewardError =>
  misuse('This tx is in use by an operation that was given it as { tx }. Await that call first.');

export const misuse = (problem: string): OncewardError => new OncewardError('TRANSACTION_MISUSE', problem);

export const controlRefused = (): OncewardError =>
  misuse('A handler cannot begin or end its transaction. Return to commit, and throw to roll back.');

/** Stands in for the methods of a handle that would begin or end its transaction. */
export function refuseControl(): never {
  throw controlRefused();
}

/** A transaction of postgres.js is a function. */
export function requireHandle(tx: unknown): asserts tx is object {
  if (typeof tx !== 'function' && (typeof tx !== 'object' || tx === null)) throw notInTransaction();
}

/** The wait for another holder of a key has run out, where the database has no error of its own for just that. */
export class ClaimTimeout extends Error {
  constructor(cause: unknown) {
    super(messageOf(cause), { cause });
  }
}

export const overtaking = (): OncewardError =>
  misuse(
    'This message would overtake one with the same topic and orderBy value, which was emitted in this transaction through another store. Emit both through one.',
  );
