import { expect, test } from 'vitest';
import { keyParts, recordId } from '../../src/core/key.js';
import { resolveLimits } from '../../src/core/limits.js';
import { fc, trickyText } from '../support/arbitraries.js';

const limits = resolveLimits();
const idOf = (key) => recordId('app', 'op', keyParts('key', key, limits));

test('two identities share an id only if they are the same', () => {
  const identity = fc.array(trickyText, { minLength: 3, maxLength: 5 });
  const seen = new Map();
  fc.assert(
    fc.property(identity, fc.nat(), (parts, cut) => {
      // The same characters, divided at another place.
      const [first, ...rest] = parts[0] + parts[1];
      const shifted = [first, rest.join(''), ...parts.slice(2)];
      const joined = parts.length > 3 ? parts.toSpliced(2, 2, parts[2] + ['', ':', ','][cut % 3] + parts[3]) : parts;
      for (const [application, operation, ...key] of [parts, shifted, joined]) {
        const id = recordId(application, operation, key);
        const described = JSON.stringify([application, operation, key]);
        expect(seen.get(id) ?? described).toBe(described);
        seen.set(id, described);
      }
    }),
  );
});

test('a number, its bigint and its digits are one key', () => {
  fc.assert(
    fc.property(fc.maxSafeInteger(), (n) => {
      expect(new Set([n, BigInt(n), String(n), [n]].map(idOf)).size).toBe(1);
      expect(idOf(n)).not.toBe(idOf(`0${n}`));
    }),
  );
});

test.each([
  [undefined, 'is missing'],
  [null, 'is missing'],
  ['', 'is empty'],
  [[], 'has no parts'],
  [['a', undefined], 'Part 2 of the key is missing'],
  [Array(2).fill('a', 1), 'Part 1 of the key is missing'],
  [['a', ['b']], 'of type object'],
  ['\ud800', 'lone surrogate'],
  [2 ** 53, 'not a safe integer'],
  [1.5, 'not a safe integer'],
  [Number.NaN, 'not a safe integer'],
  [true, 'of type boolean'],
  [new Date(), 'of type object'],
  [Promise.resolve('a'), 'of type object'],
])('%o is refused', (key, problem) => {
  expect(() => idOf(key)).toThrow(
    expect.objectContaining({ code: 'INVALID_KEY', message: expect.stringContaining(problem) }),
  );
});

test('the limit counts the bytes of all parts', () => {
  expect(idOf(['é'.repeat(256), 'a'.repeat(512)])).toHaveLength(32);
  expect(() => idOf(['é'.repeat(256), 'a'.repeat(513)])).toThrow('limits.keyBytes');
});
