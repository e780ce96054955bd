import Sqlite from 'better-sqlite3';
import { Rejection } from 'onceward';
import { describe, expect, onTestFinished, test } from 'vitest';
import { data, fc, trickyText } from '../support/arbitraries.js';
import { setUp, sqliteHarness } from '../support/databases.js';
import { readFixture } from './fixtures.js';
import { digest, fingerprintOf, idOf, operationOf, readResult, redisKeyOf, textOf, uuidOf } from './reference.js';
import { everyValue } from './stories/values.js';

// Users' databases and their providers hold these, so no expected value here may ever change.

/** The key, its record's id in `shop`'s `book`, and its idempotency key. */
const KEYS = [
  ['order-7', '55cff237f52f87dba04f4163ef9b5a89', '55cff237-f52f-47db-804f-4163ef9b5a89'],
  [42, 'ab652d9783df8a240712ae3575437669', 'ab652d97-83df-4a24-8712-ae3575437669'],
  [-(2n ** 64n), '99181f931a7a1d12ddf658155ada5d31', '99181f93-1a7a-4d12-8df6-58155ada5d31'],
  [['é😀', 42], '63ef81adababe16b6c4c40ab275d4852', '63ef81ad-abab-416b-8c4c-40ab275d4852'],
  [['e\u0301', '1:a'], '49e0fafa7d4d13d099f1697ec67df57a', '49e0fafa-7d4d-43d0-89f1-697ec67df57a'],
];

/** The input, its text, and its fingerprint. */
const FINGERPRINTS = [
  [[undefined, null, true, false], '[uztf]', '0dd7f05457b10d249ab9e17823b85982'],
  [[1.5, -0, 1e21, 1e-7, Number.NaN, -2n], '[n1.5;n0;n1e+21;n1e-7;nNaN;i-2;]', 'ad4832d650c2fb0f55ae18c26e5a8655'],
  [['é😀', '', '\ud800'], '[s3:é😀s0:j"\\ud800"]', '1af498346b10f7c26b711126df98a3c8'],
  [{ b: 1, 10: 2, 9: 3, Z: 4, gone: undefined }, '{s2:10n2;s1:9n3;s1:Zn4;s1:bn1;}', '796096a6c288b314e3d830a33ca6022b'],
  [{ '～': 1, '😀': 2 }, '{s2:😀n2;s1:～n1;}', '9cf8eb4c88ca90ffea32048b8a918cf8'],
  [
    new Map([
      ['k', new Set([2, 10])],
      ['a', null],
    ]),
    'Ms1:azs1:kSn10;n2;]]',
    'fbbc1f6612748fa7f8e22385ecd21f66',
  ],
  [[new Date(5), new URL('http://a/')], '[d5;cs9:http://a/]', '70afc2a16a6e56cce630ff2da05e1766'],
  [Buffer.from('x'), 'bUint8Array:2d711642b726b04401627ca9fbac32f5', '33c9e60c4390de261135103abb9895b2'],
  [Int8Array.of(0, 120).subarray(1), 'bInt8Array:2d711642b726b04401627ca9fbac32f5', '12b56e022478f6aff828840104d11a11'],
  [Uint8Array.of(120).buffer, 'bArrayBuffer:2d711642b726b04401627ca9fbac32f5', '616e9582c15bf6bfcdb1c1badba8612f'],
];

/** The value, and its result. */
const RESULTS = [
  [undefined, null],
  [null, 'v[null]'],
  [Number.NaN, 'v-3'],
  [{ at: 5n }, 'v[{"at":1},["BigInt","5"]]'],
  [[undefined, -0, Infinity, -Infinity, 1.5, 1.5], 'v[[-1,-6,-4,-5,1,1],1.5]'],
  ['é😀\0<', 'v["é😀\\u0000\\u003C"]'],
  [new Map([[new Date(0), new Set([true])]]), 'v[["Map",1,2],["Date","1970-01-01T00:00:00.000Z"],["Set",3],true]'],
  [[Buffer.from('hi'), Uint8Array.of(255)], 'v[[1,4],["Buffer",2],[3],"aGk=",["Bytes",5],[6],"/w=="]'],
  [Int16Array.of(-2), 'v[["Int16Array",1],["ArrayBuffer","/v8="]]'],
];

/** Gives a function that runs one call on an empty table, and returns its record. */
async function recorder() {
  const { once, outside } = await setUp(sqliteHarness);
  let answer = () => {};
  const op = once.atomic('book', { handle: () => answer() });
  return async ({ key = 1, input, handle = () => {} }) => {
    answer = handle;
    await op.attempt(input, { key });
    const [row] = await outside('delete from onceward_records returning *');
    return { ...row, result: row.result?.toString() ?? null };
  };
}

describe('the library and the documented rules both give the frozen', () => {
  test('ids', async () => {
    const record = await recorder();
    const { once } = await setUp(sqliteHarness);
    const external = once.external('book', { call: (_, context) => context.idempotencyKey, whenUnknown: 'hold' });
    for (const [key, id, idempotencyKey] of KEYS) {
      expect(await record({ key })).toMatchObject({ id, operation: 104123663953199 });
      expect(await external(null, { key })).toBe(idempotencyKey);
      expect([idOf('shop', 'book', ...[key].flat()), uuidOf(id)]).toEqual([id, idempotencyKey]);
    }
    expect(operationOf('shop', 'book')).toBe(104123663953199);
  });

  test('fingerprints', async () => {
    const record = await recorder();
    for (const [input, text, fingerprint] of FINGERPRINTS) {
      expect([textOf(input), digest(text)]).toEqual([text, fingerprint]);
      expect([text, (await record({ input })).fingerprint]).toEqual([text, fingerprint]);
    }
  });

  test('results', async () => {
    const record = await recorder();
    for (const [value, result] of RESULTS) {
      expect((await record({ handle: () => value })).result).toBe(result);
      expect(readResult(result)).toStrictEqual({ value });
    }
    const refusal = 'r[[1,2],"no",{"short":3},5]';
    expect((await record({ handle: () => Promise.reject(new Rejection('no', { short: 5 })) })).result).toBe(refusal);
    expect(readResult(refusal)).toEqual({ code: 'no', details: { short: 5 } });
  });
});

test('the documented rules agree with the library on any key, input and value', async () => {
  const record = await recorder();
  const agree = fc.asyncProperty(fc.array(trickyText, { minLength: 1, maxLength: 3 }), data, async (key, input) => {
    const { id, fingerprint, result } = await record({ key, input, handle: () => input });
    expect([id, fingerprint]).toEqual([idOf('shop', 'book', ...key), fingerprintOf(input)]);
    expect(readResult(result)).toStrictEqual({ value: input });
  });
  await fc.assert(agree, { numRuns: 200 });
});

describe('the documented rules alone read version 1', () => {
  const notes = JSON.parse(readFixture('v1', 'sqlite.notes.json'));
  const { names } = notes.stories['values of every type are replayed'];

  function expectValues(find) {
    for (const id of names) {
      const { fingerprint, result } = find(idOf('café', 'values', id));
      expect([fingerprint, readResult(result)]).toStrictEqual([fingerprintOf({ id }), { value: everyValue()[id] }]);
    }
  }

  test('in SQL', () => {
    const db = new Sqlite(':memory:').exec(readFixture('v1', 'sqlite.sql'));
    onTestFinished(() => void db.close());
    const select = db.prepare('select fingerprint, cast(result as text) as result from onceward_records where id = ?');
    expectValues((id) => select.get(id));

    const pieces = ['', '\r\nContent-Disposition: form-data; name="note"\r\n\r\nÃ©', '--\r\n'];
    for (const [key, content, status] of [
      ['json', ['value', { cents: 5, id: 12345678901234567890n }], 201],
      ['multipart', ['parts', ...pieces.map(digest)], 201],
      ['bytes', ['bytes', 'text/csv', digest('a,b')], 402],
      ['none', [], 201],
    ]) {
      const { fingerprint, result } = select.get(idOf('café', 'onceward.http', 2, 'tenant é', 7, key));
      const { value, details } = readResult(result);
      expect(fingerprint).toBe(fingerprintOf(['POST', '/charges?expand=all', content]));
      expect(status < 400 ? value : details).toMatchObject({ status, body: Buffer.from([0, 255, 128, 10]) });
    }

    const idsOf = (table) => db.prepare(`select id from onceward_${table}`).pluck().all();
    expect(idsOf('relays')).toEqual([idOf('café', 'débité')]);
    expect(idsOf('counts')).toContain(idOf('café', 'counted', 0, 0));
  });

  test('in Redis', () => {
    const commands = readFixture('v1', 'redis.jsonl')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    const find = (...start) => commands.find((command) => start.every((word, at) => word === command[at]))?.at(-1);
    expectValues((id) => /^\d+ (?<fingerprint>\S*) (?<result>.*)$/.exec(find('SET', redisKeyOf(id))).groups);

    const app = digest('café');
    const parked = (name) => redisKeyOf(app, `parked:${app}:${name}`);
    const { id, queue, record, lane, place, dueAt } = JSON.parse(find('HSET', parked('messages'), '1'));
    expect([queue, record, lane]).toEqual([
      digest('débits'),
      idOf('café', 'debit', 1),
      idOf('café', 'débits', 'order', 'account é'),
    ]);
    expect(JSON.parse(Buffer.from(find('HSET', parked('contents'), `body ${id}`), 'base64'))).toMatchObject({ id: 1 });
    const padded = (number) => String(number).padStart(15, '0');
    for (const start of [
      `group failed ${queue} 1`,
      `lane ${lane} ${padded(place)}`,
      `record ${record}`,
      `due ${queue} 0 ${padded(dueAt)}`,
    ])
      expect(find('ZADD', parked('index'), '0', `${start} ${padded(id)}`), start).toBeDefined();
  });
});
