import { types } from 'node:util';
import { parse, stringify } from 'devalue';
import { hasCode, messageOf, OncewardError, Rejection } from './errors.js';
import { encodingProblem } from './json.js';
import { type Limits, lengthOf, limitExceeded } from './limits.js';
import { isPlainObject } from './snapshot.js';

/** Turns a value that cannot be stored as it is, such as a class instance, into plain data and back. */
export interface Codec<Value, Stored = unknown> {
  encode(value: Value): Stored;
  decode(stored: Stored): Value;
}

/** What a record keeps of its run. `null` stands for a handler that returned nothing, and needs no write. */
export type StoredResult = Buffer | null;

export type Result = { value: unknown; rejection?: undefined } | { rejection: Rejection };

export interface Written {
  stored: StoredResult;
  result: Result;
}

// Stored format: one of these letters, then devalue's JSON text in UTF-8.
const VALUE = 'v';
const REJECTION = 'r';

/** In place of a result while the key has a run. That record keeps atomic operations off the key, and never expires. */
export const PLACEHOLDER: Buffer = Buffer.from('p');

const base64 = (bytes: Uint8Array): [string] => [
  Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength).toString('base64'),
];

// Left to itself devalue stores all the memory behind a view, and a small Buffer shares that with other data.
const reducers = {
  Buffer: (value: unknown) => Buffer.isBuffer(value) && base64(value),
  Bytes: (value: unknown) => types.isUint8Array(value) && base64(value),
};
// The same goes for any other view, such as a Float64Array on a Buffer from a driver.
const operations = {
  viewInfo(view: ArrayBufferView & { length?: number }) {
    const { buffer } = new Uint8Array(view.buffer, view.byteOffset, view.byteLength).slice();
    const { byteLength, length = byteLength } = view;
    return { buffer, byteOffset: 0, byteLength, length, bufferByteLength: byteLength };
  },
};
const revivers = {
  Buffer: ([text]: [string]) => Buffer.from(text, 'base64'),
  Bytes: ([text]: [string]) => new Uint8Array(Buffer.from(text, 'base64')),
};

/** Never more than devalue's text for this value alone, in which each member is at least a digit and a comma. */
function leastBytes(value: unknown, enough: number): number {
  if (typeof value !== 'object' || value === null) return 1 + lengthOf(value);
  if (Array.isArray(value)) {
    // Holes can take no room at all.
    let items = 0;
    while (items <= enough && items in value) items++;
    return 2 * items;
  }
  if (isPlainObject(value)) return Object.keys(value).reduce((bytes, name) => bytes + name.length + 4, 0);
  if (types.isSet(value) || types.isMap(value)) return 2 * value.size;
  // A view counts later, as its base64 or its buffer.
  return types.isAnyArrayBuffer(value) ? value.byteLength : 0;
}

export class ResultFormat {
  readonly #limits: Limits;
  readonly #codec: Codec<unknown> | undefined;
  readonly #what: string;

  constructor(limits: Limits, codec?: Codec<unknown>, what = "The handler's result") {
    this.#what = what;
    this.#limits = limits;
    this.#codec = codec;
  }

  /** Also reads the result back: that proves it can be replayed, and the first caller gets what replays will. */
  write(result: Result): Written {
    if (!result.rejection && result.value === undefined) return { stored: null, result };
    try {
      const text = result.rejection
        ? REJECTION + this.#stringify([result.rejection.code, result.rejection.details])
        : VALUE + this.#stringify(this.#codec ? this.#codec.encode(result.value) : result.value);
      if (Buffer.byteLength(text) > this.#limits.valueBytes) {
        throw limitExceeded(this.#what, 'valueBytes', this.#limits);
      }
      return { stored: Buffer.from(text), result: this.#parse(text) };
    } catch (error) {
      if (hasCode(error, 'LIMIT_EXCEEDED')) throw error;
      const path = (error as { path?: string } | undefined)?.path;
      throw new OncewardError(
        'UNSTORABLE_VALUE',
        `${this.#what} cannot be stored: ${encodingProblem(error)}${path ? ` (at ${path})` : ''}. Use plain data; a result can also have a \`codec\`.`,
        error,
      );
    }
  }

  read(stored: StoredResult): Result {
    try {
      return stored === null ? { value: undefined } : this.#parse(stored.toString());
    } catch (error) {
      throw new OncewardError(
        'UNREADABLE_VALUE',
        `This key has run before, but its stored value cannot be read: ${messageOf(error)}. The \`codec\` must read what earlier deploys stored.`,
        error,
      );
    }
  }

  /** Gives up as soon as the text is sure to be too long, rather than after it has filled the memory. */
  #stringify(data: unknown): string {
    let bytesLeft = this.#limits.valueBytes;
    // devalue shows each value once to every reducer, and goes on as usual if that returns false.
    const count = (value: unknown): false => {
      bytesLeft -= leastBytes(value, bytesLeft);
      if (bytesLeft < (types.isUint8Array(value) ? value.byteLength : 0))
        throw limitExceeded(this.#what, 'valueBytes', this.#limits);
      return false;
    };
    return stringify(data, { count, ...reducers }, { operations });
  }

  #parse(text: string): Result {
    if (text[0] !== VALUE && text[0] !== REJECTION) throw new Error('it is of a kind that this release does not know');
    const data = parse(text.slice(1), revivers);
    if (text.startsWith(REJECTION)) return { rejection: new Rejection(data[0], data[1]) };
    return { value: this.#codec ? this.#codec.decode(data) : data };
  }
}

export function isPlaceholder(stored: StoredResult | undefined): boolean {
  return stored?.[0] === PLACEHOLDER[0];
}

export function isRejection(stored: StoredResult): boolean {
  return stored?.[0] === REJECTION.charCodeAt(0);
}
