import { types } from 'node:util';
import { type Digest, digest } from './digest.js';
import { OncewardError } from './errors.js';
import { InputBudget, type Limits } from './limits.js';
import { isPlainObject } from './snapshot.js';

/** Stored format, described in docs/formats.md: a change here would turn repeats into conflicts. */
export function fingerprint(value: unknown, limits: Limits): Digest {
  return digest(canonical(value, new InputBudget(limits), 0));
}

/** Every form starts with its type and shows where it ends, so different values never give the same text. */
function canonical(value: unknown, budget: InputBudget, depth: number): string {
  budget.spend(1);
  switch (typeof value) {
    case 'string':
      return text(value, budget);
    case 'number':
      return `n${value};`;
    case 'bigint':
      return `i${value};`;
    case 'boolean':
      return value ? 't' : 'f';
    case 'undefined':
      return 'u';
    case 'object':
      return value === null ? 'z' : canonicalObject(value, budget, depth);
    default:
      throw unreadable(`a ${typeof value}`);
  }
}

function text(value: string, budget: InputBudget): string {
  budget.spend(value.length);
  // UTF-8 would turn every lone surrogate into the same character.
  return value.isWellFormed() ? `s${value.length}:${value}` : `j${JSON.stringify(value)}`;
}

function canonicalObject(value: object, budget: InputBudget, depth: number): string {
  if (Array.isArray(value)) {
    const inner = budget.enter(depth);
    let items = '';
    for (const item of value) items += canonical(item, budget, inner);
    return `[${items}]`;
  }
  if (isPlainObject(value)) {
    const inner = budget.enter(depth);
    let members = '';
    for (const name of sortedNames(value)) {
      const member = value[name];
      // JSON drops these, and a message is the same before and after its trip through JSON.
      if (member !== undefined) members += text(name, budget) + canonical(member, budget, inner);
    }
    return `{${members}}`;
  }
  if (types.isDate(value)) return `d${value.getTime()};`;
  if (types.isAnyArrayBuffer(value)) return bytes('ArrayBuffer', new Uint8Array(value), budget);
  if (ArrayBuffer.isView(value)) return bytes((value as Uint8Array)[Symbol.toStringTag], value, budget);
  if (types.isSet(value)) {
    const inner = budget.enter(depth);
    const items = Array.from(value, (item) => canonical(item, budget, inner));
    return `S${items.sort().join('')}]`;
  }
  if (types.isMap(value)) {
    const inner = budget.enter(depth);
    const pairs = Array.from(value, ([key, item]) => canonical(key, budget, inner) + canonical(item, budget, inner));
    return `M${pairs.sort().join('')}]`;
  }
  // An instance may differ from another in private fields alone, so it has to state its own value.
  if ('toJSON' in value && typeof value.toJSON === 'function') {
    return `c${canonical(value.toJSON(), budget, budget.enter(depth))}`;
  }
  throw unreadable(`an instance of ${value.constructor?.name ?? 'a class'}, which has no toJSON()`);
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
