import { isMistake } from '../admin/faults.js';
import { hasCode, OncewardError } from '../core/errors.js';

export const EXIT = { failed: 1, usage: 2, notFound: 3, busy: 4, notConfirmed: 5, needsAttention: 6 } as const;

export class NotConfirmed extends Error {}

export const usageError = (message: string): OncewardError => new OncewardError('INVALID_OPTION', message);

export function exitCodeOf(error: unknown): number {
  if (error instanceof NotConfirmed) return EXIT.notConfirmed;
  if (isMistake(error)) return EXIT.usage;
  if (hasCode(error, 'NOT_FOUND')) return EXIT.notFound;
  return hasCode(error, 'BUSY') ? EXIT.busy : EXIT.failed;
}
