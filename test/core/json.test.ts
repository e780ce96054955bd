import { expect, test } from 'vitest';
import { decodeJson } from '../../src/core/json.js';
import { fc } from '../support/arbitraries.js';

const decode = (text) => decodeJson(Buffer.from(text));

test('an integer is exact wherever it stands, and a bigint only if it must be', () => {
  const nearTheEdge = fc.bigInt(2n ** 53n - 3n, 2n ** 53n + 3n);
  fc.assert(
    fc.property(
      fc.oneof(
        fc.bigInt(),
        nearTheEdge,
        nearTheEdge.map((n) => -n),
      ),
      (n) => {
        const expected = Number.isSafeInteger(Number(n)) ? Number(n) : n;
        const found = [decode(` ${n}`), decode(`[${n}]`)[0], decode(`[0,\n${n}]`)[1], decode(`{"a" :\t${n}}`).a];
        expect(found).toEqual(Array(4).fill(expected));
      },
    ),
  );
});

test('a long number beside them changes nothing about other values', () => {
  const edges = fc.constantFrom(
    '{"a":1,"a":2}',
    '{"__proto__":{"a":1}}',
    '1e400',
    '-0',
    '0.12345678901234567890',
    '"\\ud800"',
  );
  const withoutHugeIntegers = fc.json().filter((text) => !/(?<![.\d])\d{16}/.test(text));
  fc.assert(
    fc.property(fc.oneof(edges, withoutHugeIntegers), (text) => {
      expect(decode(`[9007199254740993,${text}]`)[1]).toStrictEqual(JSON.parse(text));
    }),
  );
});
