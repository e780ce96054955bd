import { createHash, type Hash } from 'node:crypto';
import { types } from 'node:util';
import { type Digest, digest, finishDigest } from './digest.js';
import { OncewardError } from './errors.js';
import { InputBudget, type Limits, lengthOf } from './limits.js';
import { isPlainObject } from './snapshot.js';

/** Text that is built by appending takes some 30 bytes for each piece, so it is hashed whenever it is this long. */
const HASH_AT = 32 * 1024;

/** Stored format, described in docs/formats.md: a change here would turn repeats into conflicts. */
export function fingerprint(value: unknown, limits: Limits): Digest {
  const text = new CanonicalText(new InputBudget(limits));
  text.add(value, 0);
  return text.digest();
}

/** Every form starts with its type and shows where it ends, so different values never give the same text. */
class CanonicalText {
  readonly #budget: InputBudget;
  readonly #hashAt: number;
  #hash: Hash | undefined;
  #unhashed = '';

  constructor(budget: InputBudget, hashAt = HASH_AT) {
    this.#budget = budget;
    this.#hashAt = hashAt;
  }

  digest(): Digest {
    return this.#hash ? finishDigest(this.#hash.update(this.#unhashed)) : digest(this.#unhashed);
  }

  add(value: unknown, depth: number): void {
    this.#budget.spend(1);
    if (typeof value === 'object' && value !== null) this.#addObject(value, depth);
    else this.#unhashed += primitive(value, this.#budget);
    if (this.#unhashed.length < this.#hashAt) return;
    this.#hash = (this.#hash ?? createHash('sha256')).update(this.#unhashed);
    this.#unhashed = '';
  }

  #addObject(value: object, depth: number): void {
    const budget = this.#budget;
    if (Array.isArray(value)) {
      const inner = budget.enter(depth);
      budget.expect(value.length);
      this.#unhashed += '[';
      for (const item of value) this.add(item, inner);
      this.#unhashed += ']';
    } else if (isPlainObject(value)) {
      const inner = budget.enter(depth);
      this.#unhashed += '{';
      for (const name of sortedNames(value)) {
        const member = value[name];
        // JSON drops these, and a message is the same before and after its trip through JSON.
        if (member === undefined) continue;
        this.#unhashed += text(name, budget);
        this.add(member, inner);
      }
      this.#unhashed += '}';
    } else if (types.isDate(value)) {
      this.#unhashed += `d${value.getTime()};`;
    } else if (types.isAnyArrayBuffer(value)) {
      this.#unhashed += bytes('ArrayBuffer', new Uint8Array(value), budget);
    } else if (ArrayBuffer.isView(value)) {
      this.#unhashed += bytes((value as Uint8Array)[Symbol.toStringTag], value, budget);
    } else if (types.isSet(value)) {
      const inner = budget.enter(depth);
      const items = Array.from(value, (item) => this.#whole(item, inner));
      this.#unhashed += `S${items.sort().join('')}]`;
    } else if (types.isMap(value)) {
      const inner = budget.enter(depth);
      const pairs = Array.from(value, ([key, item]) => this.#whole(key, inner) + this.#whole(item, inner));
      this.#unhashed += `M${pairs.sort().join('')}]`;
    } else if ('toJSON' in value && typeof value.toJSON === 'function') {
      // An instance may differ from another in private fields alone, so it has to state its own value.
      this.#unhashed += 'c';
      this.add(value.toJSON(), budget.enter(depth));
    } else {
      throw unreadable(`an instance of ${value.constructor?.name ?? 'a class'}, which has no toJSON()`);
    }
  }

  /** For what has to be sorted before it can be hashed. */
  #whole(value: unknown, depth: number): string {
    const part = new CanonicalText(this.#budget, Infinity);
    part.add(value, depth);
    return part.#unhashed;
  }
}

function primitive(value: unknown, budget: InputBudget): string {
  switch (typeof value) {
    case 'string':
      return text(value, budget);
    case 'number':
      return `n${value};`;
    case 'bigint':
      budget.spend(lengthOf(value));
      return `i${value};`;
    case 'boolean':
      return value ? 't' : 'f';
    case 'undefined':
      return 'u';
    case 'object':
      return 'z';
    default:
      throw unreadable(`a ${typeof value}`);
  }
}

function text(value: string, budget: InputBudget): string {
  budget.spend(value.length);
  // UTF-8 would turn every lone surrogate into the same character.
  return value.isWellFormed() ? `s${value.length}:${value}` : `j${JSON.stringify(value)}`;
}

/** On the few names that most objects have, the built-in sort takes several times as long. */
function sortedNames(object: object): string[] {
  const names = Object.keys(object);
  if (names.length > 16) return names.sort();
  for (let next = 1; next < names.length; next++) {
    const name = names[next] as string;
    let place = next;
    for (; place > 0 && (names[place - 1] as string) > name; place--) names[place] = names[place - 1] as string;
    names[place] = name;
  }
  return names;
}

function bytes(type: string, view: ArrayBufferView, budget: InputBudget): string {
  budget.spend(view.byteLength);
  return `b${type}:${digest(new Uint8Array(view.buffer, view.byteOffset, view.byteLength))}`;
}

function unreadable(what: string): OncewardError {
  return new OncewardError(
    'INVALID_INPUT',
    `The input cannot be fingerprinted: it holds ${what}. Pass plain data, or pick the parts that count with \`fingerprint\`.`,
  );
}
