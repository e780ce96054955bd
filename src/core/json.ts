import { types } from 'node:util';
import { hasCode, messageOf, OncewardError } from './errors.js';
import { InputBudget, LARGEST_LIMITS, type Limits, limitExceeded } from './limits.js';
import { isPlainObject } from './snapshot.js';
import type { Envelope } from './source.js';

// Fatal, because replacing bad bytes would give different keys the same text. It drops a byte order mark.
const utf8 = new TextDecoder('utf-8', { fatal: true });

/** Where a number with enough digits to lose some could start. */
const LONG_NUMBER = /(?:^|[:,[])\s*-?\d{16}/;

/** An escape, a quote, or the whole of an integer that long. */
const TOKEN = /\\.|"|(?<![\d.eE+-])-?\d{16}\d*(?![\d.eE])/g;

/** The time to turn digits into a bigint, and back, grows faster than their number. */
const MOST_DIGITS = 4096;
const TOO_LONG = 10n ** BigInt(MOST_DIGITS);

const tooManyDigits = (what: string): OncewardError =>
  new OncewardError(
    'LIMIT_EXCEEDED',
    `${what} has an integer of more than ${MOST_DIGITS} digits. Send it as a string.`,
  );

/**
 * The built-in parser reads the text a second time with its long integers in quotes. Parsers that are written in
 * JavaScript take 30 bytes for each character of a string, and a stack frame for each level.
 */
export function decodeJson(body: Uint8Array): unknown {
  const text = utf8.decode(body);
  const rounded: unknown = JSON.parse(text);
  const quoted = LONG_NUMBER.test(text) ? quoteUnsafeIntegers(text) : text;
  return quoted === text ? rounded : withBigints(rounded, JSON.parse(quoted));
}

function quoteUnsafeIntegers(json: string): string {
  let quoted = '';
  let copied = 0;
  let isInString = false;
  for (const { 0: token, index } of json.matchAll(TOKEN)) {
    if (token === '"') isInString = !isInString;
    else if (!isInString && !Number.isSafeInteger(Number(token))) {
      if (token.length > MOST_DIGITS + (token.startsWith('-') ? 1 : 0)) throw tooManyDigits('The JSON');
      quoted += `${json.slice(copied, index)}"${token}"`;
      copied = index + token.length;
    }
  }
  return quoted + json.slice(copied);
}

type Container = Record<string | number, unknown>;

/** Mends `rounded` wherever it has a number and `quoted` a string. */
function withBigints(rounded: unknown, quoted: unknown): unknown {
  const root: Container = { value: rounded };
  const pending: [Container, Container][] = [[root, { value: quoted }]];
  for (let pair = pending.pop(); pair; pair = pending.pop()) {
    const [target, source] = pair;
    for (const name of Array.isArray(target) ? target.keys() : Object.keys(target)) {
      const [value, exact] = [target[name], source[name]];
      if (typeof value !== typeof exact) target[name] = BigInt(exact as string);
      else if (typeof value === 'object' && value !== null) pending.push([value as Container, exact as Container]);
    }
  }
  return root.value;
}

/** What consumers decode with, unless they are given a `decode`. */
export function decodeBody(body: Uint8Array, delivery?: Pick<Envelope, 'tombstone'>): unknown {
  if (!delivery?.tombstone) return decodeJson(body);
  const advice = 'Give consume() a `decode` that makes an input of its `orderingKey` when `tombstone` is set.';
  throw new OncewardError('INVALID_INPUT', `The record is a tombstone, and has no value. ${advice}`);
}

const ANY_DEPTH: Limits = { ...LARGEST_LIMITS, inputDepth: Infinity };

/** Like `JSON.stringify`, but it writes bigints, refuses what JSON would lose, and stops as soon as it is past a limit. */
export function encodeJson(what: string, value: unknown, limits: Limits = ANY_DEPTH): string {
  try {
    const writer = new JsonWriter(what, limits);
    const stated = writer.stated(value);
    if (isLeftOut(stated)) throw new Error(`it is ${typeof stated}`);
    writer.add(stated, 0);
    const text = writer.text();
    if (Buffer.byteLength(text) > limits.inputBytes) throw limitExceeded(what, 'inputBytes', limits);
    return text;
  } catch (error) {
    if (hasCode(error, 'LIMIT_EXCEEDED')) throw error;
    throw new OncewardError('INVALID_INPUT', `${what} cannot be written as JSON: ${encodingProblem(error)}.`, error);
  }
}

export function encodingProblem(error: unknown): string {
  const message = messageOf(error);
  return message.startsWith('Maximum call stack') ? 'it is nested too deeply' : message;
}

const isLeftOut = (value: unknown): boolean =>
  value === undefined || typeof value === 'function' || typeof value === 'symbol';

/** A piece takes many times the memory of its characters until it is joined to others. */
const JOIN_AT = 4096;

/** A replacer for `JSON.stringify` could neither write a bigint, nor stop a Buffer from turning into a huge array. */
class JsonWriter {
  readonly #what: string;
  readonly #budget: InputBudget;
  #joined = '';
  #pieces: string[] = [];

  constructor(what: string, limits: Limits) {
    this.#what = what;
    this.#budget = new InputBudget(limits, what);
  }

  text(): string {
    return this.#joined + this.#pieces.join('');
  }

  /** What stands for a value in JSON. */
  stated(value: unknown): unknown {
    if (typeof value !== 'object' || value === null) return value;
    // Each element takes at least a digit and a comma.
    if (ArrayBuffer.isView(value) && types.isTypedArray(value)) this.#budget.expect(2 * value.length);
    return 'toJSON' in value && typeof value.toJSON === 'function' ? value.toJSON() : value;
  }

  add(value: unknown, depth: number): void {
    if (typeof value !== 'object' || value === null) this.#write(this.#primitive(value));
    else if (Array.isArray(value)) this.#addArray(value, this.#budget.enter(depth));
    else if (isPlainObject(value)) this.#addObject(value, this.#budget.enter(depth));
    else if (types.isMap(value) || types.isSet(value))
      throw new Error('it holds a Map or a Set; use an object or an array');
    else if (types.isBoxedPrimitive(value)) this.#write(this.#primitive(value.valueOf()));
    else this.#addObject(value as Container, this.#budget.enter(depth));
  }

  #addArray(items: unknown[], depth: number): void {
    this.#budget.expect(2 * items.length);
    this.#write('[');
    for (let index = 0; index < items.length; index++) {
      if (index > 0) this.#write(',');
      this.add(this.stated(items[index]), depth);
    }
    this.#write(']');
  }

  #addObject(object: Container, depth: number): void {
    let separator = '';
    this.#write('{');
    for (const name of Object.keys(object)) {
      const member = this.stated(object[name]);
      if (isLeftOut(member)) continue;
      this.#write(`${separator}${this.#primitive(name)}:`);
      this.add(member, depth);
      separator = ',';
    }
    this.#write('}');
  }

  #primitive(value: unknown): string {
    if (typeof value === 'number' && !Number.isFinite(value)) throw new Error(`it holds ${value}`);
    if (typeof value === 'bigint' && (value >= TOO_LONG || value <= -TOO_LONG)) throw tooManyDigits(this.#what);
    if (typeof value !== 'string') return isLeftOut(value) ? 'null' : String(value);
    this.#budget.expect(value.length);
    return JSON.stringify(value);
  }

  #write(piece: string): void {
    this.#budget.spend(piece.length);
    if (this.#pieces.push(piece) < JOIN_AT) return;
    this.#joined = this.text();
    this.#pieces = [];
  }
}
