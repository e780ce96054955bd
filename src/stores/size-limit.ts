import { OncewardError } from '../core/errors.js';

/**
 * The most that one parked message or one run may hold. Sent all the same, more would fail like an outage, at every
 * try, and take with it the writes that shared its batch.
 */
export interface SizeLimit {
  readonly bytes: number;
  readonly cause: string;
}

const MIB = 1024 * 1024;

/** Every store takes this much, so its limit need not be asked for. */
export const ALWAYS_FITS_BYTES = MIB / 4;

/** Left for the other columns, and for the error that a later try may add. */
export const HEADROOM_BYTES = MIB / 16;

/** For servers that take more than their clients can carry, in hex or base64, in one string. */
export const STRING_LIMIT: SizeLimit = { bytes: 250 * MIB, cause: 'A string in Node cannot carry more.' };

export function requireWithin({ bytes: most, cause }: SizeLimit, what: string, bytes: number): void {
  if (bytes > most)
    throw new OncewardError('LIMIT_EXCEEDED', `${what} takes ${bytes} bytes, and the store can keep ${most}. ${cause}`);
}
