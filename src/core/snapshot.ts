import { types } from 'node:util';
import type { InputBudget } from './limits.js';

/** Also true of plain objects from another realm, such as a test runner's sandbox. */
export function isPlainObject(value: object): value is Record<string, unknown> {
  const prototype = Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === null || Object.getPrototypeOf(prototype) === null;
}

/**
 * A deep copy, so that neither the caller nor an earlier try of the handler can change what a handler gets.
 * Unlike `structuredClone` it shares strings, keeps Buffers as Buffers and leaves class instances as they are.
 */
export function snapshot<T>(value: T, budget?: InputBudget): T {
  return copy(value, budget, 0) as T;
}

const sizeOf = (value: unknown): number => (typeof value === 'string' ? value.length + 1 : 1);

function copy(value: unknown, budget: InputBudget | undefined, depth: number): unknown {
  budget?.spend(sizeOf(value));
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) {
    const inner = budget?.enter(depth) ?? 0;
    const items: unknown[] = [];
    for (const item of value) items.push(copy(item, budget, inner));
    return items;
  }
  if (isPlainObject(value)) {
    const inner = budget?.enter(depth) ?? 0;
    // Spreading makes "__proto__" an own property, so that the assignment below cannot set the prototype.
    const object = { ...value };
    for (const name in object) {
      const member = object[name];
      budget?.spend(name.length);
      if (typeof member === 'object') object[name] = copy(member, budget, inner);
      else budget?.spend(sizeOf(member));
    }
    return object;
  }
  if (types.isDate(value)) return new Date(value.getTime());
  if (types.isUint8Array(value)) {
    budget?.spend(value.byteLength);
    return Uint8Array.prototype.slice.call(value);
  }
  if (types.isSet(value)) return new Set(copy([...value], budget, depth) as unknown[]);
  if (types.isMap(value)) {
    const keys = copy([...value.keys()], budget, depth) as unknown[];
    const values = copy([...value.values()], budget, depth) as unknown[];
    return new Map(keys.map((key, index) => [key, values[index]]));
  }
  return value;
}
