import { types } from 'node:util';
import { type InputBudget, lengthOf } from './limits.js';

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
  // First, because a copy takes up to a hundred times the memory that it counts for.
  if (budget) measure(value, budget, 0);
  return copy(value) as T;
}

function measure(value: unknown, budget: InputBudget, depth: number): void {
  if (typeof value !== 'object' || value === null) {
    budget.spend(1 + lengthOf(value));
    return;
  }
  budget.spend(1);
  if (Array.isArray(value)) {
    const inner = budget.enter(depth);
    budget.expect(value.length);
    for (let index = 0; index < value.length; index++) measure(value[index], budget, inner);
  } else if (isPlainObject(value)) {
    const inner = budget.enter(depth);
    for (const name in value) {
      budget.spend(name.length);
      measure(value[name], budget, inner);
    }
  } else if (ArrayBuffer.isView(value) || types.isAnyArrayBuffer(value)) {
    budget.spend(value.byteLength);
  } else if (types.isSet(value) || types.isMap(value)) {
    const inner = budget.enter(depth);
    if (types.isMap(value)) for (const key of value.keys()) measure(key, budget, inner);
    for (const item of value.values()) measure(item, budget, inner);
  }
}

function copy(value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) {
    // Spreading takes just the room that is needed, where pushing would take that of 17 items for one.
    const items: unknown[] = [...value];
    for (let index = 0; index < items.length; index++) {
      if (typeof items[index] === 'object') items[index] = copy(items[index]);
    }
    return items;
  }
  if (isPlainObject(value)) {
    // Spreading makes "__proto__" an own property, so that the assignment below cannot set the prototype.
    const object = { ...value };
    for (const name in object) {
      const member = object[name];
      if (typeof member === 'object') object[name] = copy(member);
    }
    return object;
  }
  if (types.isDate(value)) return new Date(value.getTime());
  if (types.isUint8Array(value)) return Uint8Array.prototype.slice.call(value);
  if (types.isSet(value)) return new Set(Array.from(value, copy));
  if (types.isMap(value)) return new Map(Array.from(value, ([key, item]) => [copy(key), copy(item)]));
  return value;
}
