import { expect, test } from 'vitest';
import { decodeJson, encodeJson } from '../../src/core/json.js';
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

test('digits in strings, names, fractions and exponents stay what they are, and broken JSON stays broken', () => {
  const long = '12345678901234567890';
  const others = String.raw`["\\",":${long}","\",${long},\"",{"${long}":1},${long}.5,${long}e2,1e-${long},0.${long}]`;
  expect(decode(`[${others},${long}]`)).toStrictEqual([JSON.parse(others), BigInt(long)]);
  expect(Object.entries(decode(`{"__proto__":${long},"a":${long},"a":"1"}`))).toEqual([
    ['__proto__', BigInt(long)],
    ['a', '1'],
  ]);
  for (const text of [`{"a":1,${long}:1}`, `[0${long}]`, `[${long}`]) expect(() => decode(text)).toThrow(SyntaxError);
});

test('what is written is what JSON.stringify writes', () => {
  const odd = fc.constantFrom(
    ...[undefined, () => {}, Symbol('s'), -0, 1e21, '\ud800', new Date(0), new Date(Number.NaN), Object('boxed')],
    ...[Buffer.from('ab'), new Int16Array(2), Array(2), { toJSON: () => undefined }, { isLosslessNumber: true }],
    new (class Point {
      x = 1;
    })(),
    Array(5000).fill('many pieces'),
  );
  const member = fc.oneof(fc.jsonValue(), odd);
  fc.assert(
    fc.property(fc.oneof(fc.array(member), fc.dictionary(fc.string(), member)), (value) => {
      expect(encodeJson('It', value)).toBe(JSON.stringify(value));
    }),
  );
});

test('whatever bigint can be written can be read', () => {
  const longest = 10n ** 4096n - 1n;
  expect(decode(encodeJson('It', [longest, { a: -longest }]))).toEqual([longest, { a: -longest }]);
  for (const past of [longest + 1n, -longest - 1n]) {
    expect(() => encodeJson('It', [past])).toThrow('4096 digits');
    expect(() => decode(`[${past}]`)).toThrow('4096 digits');
  }
});

test('what JSON would lose is refused, also when it comes from toJSON', () => {
  for (const lossy of [new Map(), new Set(), Number.NaN, Object(Infinity)]) {
    for (const value of [lossy, [{ toJSON: () => lossy }]]) expect(() => encodeJson('It', value)).toThrow('it holds');
  }
});
