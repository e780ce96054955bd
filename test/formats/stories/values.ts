/** A value of each type that can be stored. Fixtures hold these, so never change or remove one. */
export function everyValue() {
  const shared = { same: true };
  const loop = { name: 'loop' };
  loop.self = loop;
  return {
    nothing: undefined,
    null: null,
    nan: Number.NaN,
    json: { yes: true, no: false, list: [0, -1.5, 1e21, 'text', null], empty: {} },
    numbers: [-0, Infinity, -Infinity, Number.NaN, Number.MAX_SAFE_INTEGER, -(2n ** 70n)],
    text: ['', 'é😀', 'nul\0 quote\'" slash\\ line\n <tag> \u2028'],
    missing: { field: undefined, list: [undefined], holes: Object.assign(new Array(3), { 1: 'x' }) },
    sparse: Object.assign(new Array(1000), { 999: 'last' }),
    dates: [new Date('2020-02-29T12:34:56.789Z'), new Date(-1)],
    bytes: [Buffer.from([0, 255, 128]), Buffer.alloc(0), Uint8Array.of(1, 2), Uint8Array.of(3).buffer],
    typed: [Int16Array.of(-2, 3), Float64Array.of(0.1), BigInt64Array.of(-5n), new DataView(Uint8Array.of(9).buffer)],
    collections: new Map([
      [{ k: 1 }, new Set([2n, 'two'])],
      ['b', new Map()],
    ]),
    builtIn: [/a.b/gu, new URL('https://example.com/é?q=1'), Object.assign(Object.create(null), { bare: 1 })],
    references: [shared, shared, loop],
  };
}
