import { isDeepStrictEqual } from 'node:util';
import { runInNewContext } from 'node:vm';
import { expect, test } from 'vitest';
import { digest } from '../../src/core/digest.js';
import { fingerprint } from '../../src/core/fingerprint.js';
import { InputBudget, resolveLimits } from '../../src/core/limits.js';
import { snapshot } from '../../src/core/snapshot.js';
import { data, fc } from '../support/arbitraries.js';

const limits = resolveLimits();
const of = (value) => fingerprint(value, limits);

/** Rebuilds a value with `arrange` applied to every collection that has no order of its own. */
function rebuilt(value, arrange, leaf = (each) => each) {
  const again = (each) => rebuilt(each, arrange, leaf);
  if (Array.isArray(value)) return value.map(again);
  if (value instanceof Set) return new Set(arrange([...value].map(again)));
  if (value instanceof Map) return new Map(arrange([...value].map(again)));
  if (value?.constructor !== Object) return leaf(value);
  return Object.fromEntries(
    arrange(
      Object.entries(value)
        .filter(([, each]) => each !== undefined)
        .map(again),
    ),
  );
}

test('order of properties, Map entries and Set items makes no difference', () => {
  fc.assert(fc.property(data, (value) => of(rebuilt(value, (items) => items.reverse())) === of(value)));
});

test('values that differ never share a fingerprint', () => {
  const alike = (leaf) => (leaf instanceof Uint8Array ? Buffer.from(leaf) : leaf === 0 ? 0 : leaf);
  const seen = new Map();
  fc.assert(
    fc.property(data, (value) => {
      const normal = rebuilt(value, (items) => items, alike);
      if (seen.has(of(value))) expect(isDeepStrictEqual(seen.get(of(value)), normal)).toBe(true);
      seen.set(of(value), normal);
    }),
    { numRuns: 5000 },
  );
});

test('near misses differ', () => {
  const values = [
    ...[
      1,
      '1',
      1n,
      true,
      new Date(1),
      new Date(2),
      new Date(1).toJSON(),
      [1],
      new Set([1]),
      { 0: 1 },
      new Map([[0, 1]]),
    ],
    ...[{}, [], new Map(), new Set(), null, undefined, '', Number.NaN, [undefined], [null], [[]], [[], []], [[[]]]],
    ...[['ab', 'c'], ['a', 'bc'], { a: 'bc' }, { ab: 'c' }, '\ud800', '\ud801', '\uFFFD', 2n ** 53n, 2n ** 53n + 1n],
    ...[
      Buffer.from([1]),
      Buffer.from([2]),
      new Int8Array([1]),
      new URL('http://a/'),
      new URL('http://b/'),
      'http://a/',
    ],
    ...[JSON.parse('{"__proto__":1}'), JSON.parse('{"__proto__":2}')],
  ];
  expect(new Set(values.map(of)).size).toBe(values.length);
});

test('an object from another realm, or without a prototype, is plain data', () => {
  const expected = of({ at: new Date(1), list: [new Map()] });
  expect(of(runInNewContext('({ at: new Date(1), list: [new Map()] })'))).toBe(expected);
  expect(of(Object.assign(Object.create(null), { at: new Date(1), list: [new Map()] }))).toBe(expected);
});

test('what could hide a difference is refused', () => {
  class Account {
    #cents = 0;
    cents = () => this.#cents;
  }
  for (const value of [new Account(), Object.create({ inherited: 1 }), () => {}, Symbol('s'), /a/]) {
    expect(() => of({ value })).toThrow(expect.objectContaining({ code: 'INVALID_INPUT' }));
  }
});

test.each([
  ['fingerprint', of],
  ['snapshot', (value) => snapshot(value, new InputBudget(limits))],
])('%s stops at the limits, cycles and multiplying subtrees included', (_, walk) => {
  const nested = (levels, wrap) => Array(levels).fill(0).reduce(wrap, 'leaf');
  const cycle = {};
  cycle.self = cycle;
  expect(walk(nested(256, (inner) => [inner]))).toBeDefined();
  expect(() => walk(nested(257, (inner) => [inner]))).toThrow('limits.inputDepth');
  expect(() => walk(cycle)).toThrow('limits.inputDepth');
  expect(walk('x'.repeat(limits.inputBytes - 2))).toBeDefined();
  expect(() => walk('x'.repeat(limits.inputBytes + 1))).toThrow('limits.inputBytes');
  const leaf = 'x'.repeat(1000);
  expect(() => walk(nested(60, (inner) => [leaf, inner, inner]))).toThrow('limits.inputBytes');
});

test('a snapshot is equal to its original, and shares nothing that can change', () => {
  fc.assert(fc.property(data, (value) => isDeepStrictEqual(snapshot(value), value)));
  const original = { bytes: Buffer.from([1]), at: new Date(1), map: new Map([['k', [1]]]) };
  const before = of(original);
  const copy = snapshot(original);
  copy.bytes[0] = 2;
  copy.at.setTime(2);
  copy.map.get('k').push(2);
  expect(of(original)).toBe(before);
  expect(snapshot(JSON.parse('{"__proto__":{"admin":true}}')).admin).toBeUndefined();
});

test('a text that is hashed in pieces has the digest of the whole', () => {
  const words = Array.from({ length: 20_000 }, (_, n) => `é😀${n}`);
  const list = `[${words.map((word) => `s${word.length}:${word}`).join('')}]`;
  expect(of([words, new Set([words, 1]), words])).toBe(digest(`[${list}S${list}n1;]${list}]`));
});
