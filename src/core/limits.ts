import { OncewardError } from './errors.js';
import { positiveInteger } from './options.js';

export interface Limits {
  /** All the parts of a key or an `orderBy` value together, in UTF-8. Default: 1 KiB. */
  keyBytes: number;
  /** An idempotency key over HTTP, in characters. Default: 255. */
  httpKeyLength: number;
  /** A message's or a request's body, or the content of a direct call's input. Default: 16 MiB. */
  inputBytes: number;
  /** Levels of nesting in an input. Default: 256. */
  inputDepth: number;
  /** A stored value or `Rejection`, once encoded, or a response's body. Default: 4 MiB. */
  valueBytes: number;
}

const MIB = 1024 * 1024;

export const LARGEST_LIMITS: Limits = {
  keyBytes: MIB,
  httpKeyLength: MIB,
  inputBytes: 128 * MIB,
  inputDepth: 1024,
  valueBytes: 128 * MIB,
};

export function resolveLimits(given: Partial<Limits> = {}): Limits {
  const limit = (name: keyof Limits, usual: number): number =>
    positiveInteger(`limits.${name}`, given[name] ?? usual, LARGEST_LIMITS[name]);
  return {
    keyBytes: limit('keyBytes', 1024),
    httpKeyLength: limit('httpKeyLength', 255),
    inputBytes: limit('inputBytes', 16 * MIB),
    inputDepth: limit('inputDepth', 256),
    valueBytes: limit('valueBytes', 4 * MIB),
  };
}

export function limitExceeded(what: string, limit: keyof Limits, limits: Limits): OncewardError {
  const excess = limit === 'inputDepth' ? `deeper than ${limits[limit]} levels` : `larger than ${limits[limit]} bytes`;
  return new OncewardError('LIMIT_EXCEEDED', `${what} is ${excess}. Make it smaller, or raise limits.${limit}.`);
}

const LARGEST_SHORT = 2n ** 64n;

/** The characters of a string, or the hex digits of a long bigint, which are quick to count. Otherwise 0. */
export function lengthOf(value: unknown): number {
  if (typeof value === 'string') return value.length;
  const isLong = typeof value === 'bigint' && (value > LARGEST_SHORT || value < -LARGEST_SHORT);
  return isLong ? value.toString(16).length : 0;
}

/**
 * Ends a walk over an input as soon as it passes a limit, which also ends cycles and shared subtrees that
 * multiply. It never counts more than the input's JSON text would take, so a body within the limit passes.
 */
export class InputBudget {
  readonly #limits: Limits;
  readonly #what: string;
  #bytesLeft: number;

  constructor(limits: Limits, what = 'The input') {
    this.#limits = limits;
    this.#what = what;
    this.#bytesLeft = limits.inputBytes;
  }

  spend(bytes: number): void {
    this.#bytesLeft -= bytes;
    if (this.#bytesLeft < 0) throw limitExceeded(this.#what, 'inputBytes', this.#limits);
  }

  /** Refuses ahead of time what will take at least this much. */
  expect(bytes: number): void {
    if (bytes > this.#bytesLeft) this.spend(bytes);
  }

  /** Returns the depth of the container's children. */
  enter(depth: number): number {
    if (depth >= this.#limits.inputDepth) throw limitExceeded(this.#what, 'inputDepth', this.#limits);
    return depth + 1;
  }
}
