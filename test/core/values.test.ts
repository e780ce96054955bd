import { isDeepStrictEqual } from 'node:util';
import { expect, test } from 'vitest';
import { Rejection } from '../../src/core/errors.js';
import { resolveLimits } from '../../src/core/limits.js';
import { ResultFormat } from '../../src/core/values.js';
import { data, fc } from '../support/arbitraries.js';

const format = new ResultFormat(resolveLimits());

test('a value comes back equal and of the same types, the first time and from its bytes', () => {
  fc.assert(
    fc.property(data, (value) => {
      const { stored, result } = format.write({ value });
      return isDeepStrictEqual(result.value, value) && isDeepStrictEqual(format.read(stored).value, value);
    }),
  );
});

test('so do the details of a Rejection', () => {
  fc.assert(
    fc.property(fc.string(), data, (code, details) => {
      const { rejection } = format.read(format.write({ rejection: new Rejection(code, details) }).stored);
      return rejection instanceof Rejection && rejection.code === code && isDeepStrictEqual(rejection.details, details);
    }),
  );
});

test('returning nothing stores nothing', () => {
  expect(format.write({ value: undefined }).stored).toBeNull();
});

test('a view stores its own bytes, not the memory around them', () => {
  const memory = Buffer.alloc(10_000, 'secret');
  const views = [Uint8Array, Int16Array, Float64Array, DataView].map((View) => new View(memory.buffer, 8, 2));
  for (const value of [memory.subarray(0, 2), ...views]) {
    const { stored, result } = format.write({ value });
    expect(stored.length).toBeLessThan(80);
    expect(isDeepStrictEqual(result.value, value)).toBe(true);
  }
});

test.each([[new (class Receipt {})()], [() => {}], [Symbol('s')], [Promise.resolve()], [new Rejection('returned')]])(
  '%o cannot be stored',
  (inner) => {
    expect(() => format.write({ value: { inner } })).toThrow(expect.objectContaining({ code: 'UNSTORABLE_VALUE' }));
  },
);

test('a codec that cannot read its own output fails the first call, and one that has changed says so', () => {
  const broken = new ResultFormat(resolveLimits(), { encode: (value) => value, decode: JSON.parse });
  expect(() => broken.write({ value: '{' })).toThrow(expect.objectContaining({ code: 'UNSTORABLE_VALUE' }));
  const { stored } = format.write({ value: '{' });
  expect(() => broken.read(stored)).toThrow(expect.objectContaining({ code: 'UNREADABLE_VALUE' }));
});

test('giving up early never refuses a value that fits', () => {
  const unusual = fc.constantFrom(Array(1e6), new Float64Array(99), Array(99).fill(Buffer.alloc(99)), 7n ** 99n);
  fc.assert(
    fc.property(fc.oneof(data, unusual), (value) => {
      const { stored } = format.write({ value: [value] });
      const within = (valueBytes) => new ResultFormat(resolveLimits({ valueBytes })).write({ value: [value] });
      expect(within(stored.length).stored).toEqual(stored);
      expect(() => within(stored.length - 1)).toThrow('limits.valueBytes');
    }),
  );
});
