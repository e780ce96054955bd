import { inspect } from 'node:util';
import ms from 'ms';
import { OncewardError } from './errors.js';

/** Milliseconds, or text such as `'500ms'`, `'30s'` or `'30 days'`. */
export type Duration = number | `${number}${'' | ' '}${Unit}`;
type Unit = 'ms' | 's' | 'm' | 'h' | 'd' | 'w' | 'y' | `${LongUnit}${'' | 's'}`;
type LongUnit = 'second' | 'minute' | 'hour' | 'day' | 'week' | 'year';

/** Two of these added up still fit the 32 bits of a timer. */
const LONGEST_TIMER = '12d';

export function invalidOption(field: string, expected: string, actual: unknown): OncewardError {
  const shown = inspect(actual, { depth: -1, maxStringLength: 60 });
  return new OncewardError('INVALID_OPTION', `${field} must be ${expected}, but is ${shown}.`);
}

export function durationMs(field: string, value: Duration, longest: '12d' | '1000y' = LONGEST_TIMER): number {
  // Digits alone are refused: '30' could mean seconds as well as milliseconds.
  const parsed = typeof value === 'string' && /[a-z]$/i.test(value) ? ms(value) : value;
  if (typeof parsed === 'number' && parsed >= 1 && parsed <= ms(longest)) return Math.round(parsed);
  throw invalidOption(field, `a duration from '1ms' to '${longest}', such as '30s'`, value);
}

export function positiveInteger(field: string, value: number, most: number = Number.MAX_SAFE_INTEGER): number {
  if (Number.isInteger(value) && value >= 1 && value <= most) return value;
  throw invalidOption(field, `a whole number from 1 to ${most}`, value);
}

/** Names are stored and logged, so they hold no control characters. */
export function checkedName(field: string, value: string): string {
  if (typeof value === 'string' && /^[^\p{Cc}\p{Cs}]+$/u.test(value) && Buffer.byteLength(value) <= 600) return value;
  throw invalidOption(field, 'printable text of 1 to 600 bytes', value);
}

export function requireFunction(field: string, value: unknown): void {
  if (typeof value !== 'function') throw invalidOption(field, 'a function', value);
}
