import { hasCode, OncewardError } from '../core/errors.js';

export const noSuchMessage = (id: string): OncewardError =>
  new OncewardError('NOT_FOUND', `There is no message ${id}. It may be finished, or discarded.`);

export const changedSinceAsked = (): OncewardError =>
  new OncewardError('BUSY', 'This has changed since you were asked, so nothing was done. Look at it again.');

/** Whether the fault is in what an operator has typed. */
export const isMistake = (error: unknown): boolean =>
  hasCode(error, 'INVALID_OPTION', 'INVALID_KEY', 'INVALID_INPUT', 'LIMIT_EXCEEDED');
