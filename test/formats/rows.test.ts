import { randomUUID } from 'node:crypto';
import { createOnce, Rejection, sequence, version } from 'onceward';
import { redisStore } from 'onceward/redis';
import { expect, test } from 'vitest';
import { setUp, sqliteHarness } from '../support/databases.js';
import { mailbox } from '../support/mailbox.js';
import { connectRedis } from '../support/redis.js';
import { server } from '../support/servers.js';
import { idOf, redisKeyOf, digest as sha, uuidOf } from './reference.js';

// Users' databases hold these. The expected values are spelt out from docs/formats.md, and must never change.

test('a record is stored as documented', async () => {
  const { define, outside } = await setUp(sqliteHarness);
  const value = { at: new Date(0), bytes: Buffer.from('hi'), n: 1n };
  await define({ key: () => ['é😀', 42], handle: () => value })({
    b: [1.5, 2n, null, undefined, true, false],
    a: new Map([['k', new Set([new Date(5), Buffer.from('x')])]]),
    c: undefined,
    d: ['\ud800', new URL('http://a/')],
  });
  const [record] = await outside(
    'select id, operation, fingerprint, cast(result as text) as result from onceward_records',
  );
  expect(record).toEqual({
    id: sha('4:shop4:book3:é😀2:42'),
    operation: Number.parseInt(sha('4:shop4:book').slice(0, 12), 16),
    fingerprint: sha(`{s1:aMs1:kSbUint8Array:${sha('x')}d5;]]s1:b[n1.5;i2;zutf]s1:d[j"\\ud800"cs9:http://a/]}`),
    result: 'v[{"at":1,"bytes":2,"n":5},["Date","1970-01-01T00:00:00.000Z"],["Buffer",3],[4],"aGk=",["BigInt","1"]]',
  });
});

test('positions and streams are stored as documented', async () => {
  const { define, once, outside } = await setUp(sqliteHarness);
  await define({ key: undefined, guard: version({ entity: () => ['t', 7], version: () => 3, scope: 'orders' }) })({
    id: 'a',
  });
  expect(await outside('select * from onceward_positions')).toEqual([
    { id: sha('4:shop6:orders1:t1:7'), value: '3', origin: '3', fingerprint: sha('{s2:ids1:a}') },
  ]);
  await once.publish('debited', 1, { key: 'k', orderBy: 7, headers: { a: 'b' } });
  expect(await outside('select stream, sequence, cast(extras as text) as extras from onceward_outbox')).toEqual([
    { stream: sha('4:shop7:debited1:7'), sequence: 1, extras: '{"orderBy":["7"],"headers":{"a":"b"}}' },
  ]);
  expect(await outside('select id, fingerprint from onceward_records')).toEqual([
    { id: sha('4:shop16:onceward.publish7:debited1:k'), fingerprint: sha('[n1;[s1:7]]') },
  ]);
});

test('a parked message is stored as documented', async () => {
  const { define, once, outside } = await setUp(sqliteHarness);
  const box = mailbox();
  const op = define({ orderBy: () => 'acct', handle: () => Promise.reject('text') });
  await once.consume(box, op, { name: 'q', retry: { attempts: 1 } });
  await box.send('{"id":"a"}', { id: 'm', headers: { b: '2', a: '1' }, timestamp: new Date(1000) });
  const [row] = await outside('select * from onceward_parked');
  const described = '["m",null,"1970-01-01T00:00:01.000Z",[["a","1"],["b","2"]],null,null]';
  expect({ ...row, envelope: JSON.parse(row.envelope), detail: JSON.parse(row.detail) }).toMatchObject({
    digest: sha(`4:shop1:q${described.length}:${described}{"id":"a"}`),
    lane: sha('4:shop1:q5:order4:acct'),
    record_id: sha('4:shop4:book1:a'),
    envelope: { id: 'm', headers: { a: '1', b: '2' }, timestamp: '1970-01-01T00:00:01.000Z' },
    detail: { operation: 'book', key: ['a'], orderBy: ['acct'], error: { name: 'string', message: 'text' } },
    body: Buffer.from('{"id":"a"}'),
  });
});

test('a run and its idempotency keys are stored as documented', async () => {
  const { once, outside } = await setUp(sqliteHarness);
  const keys = [];
  const call = (_, { idempotencyKey }) => keys.push(idempotencyKey);
  await once.external('mail', { key: () => 7, whenUnknown: 'hold', call })();
  const undo = { whenUnknown: 'hold', call: (...args) => call(...args) && Promise.reject('text') };
  const ship = { handle: () => Promise.reject(new Rejection('no')) };
  const steps = (first) => first.external('pay', { whenUnknown: 'hold', call, undo }).atomic('ship', ship);
  await once.saga('buy', { key: () => 7, keep: 5, steps }).attempt(1);

  const id = sha('4:shop3:buy1:7');
  expect(keys).toEqual([sha('4:shop4:mail1:7'), sha(`32:${id}3:pay`), sha(`32:${id}8:undo pay`)].map(uuidOf));
  const [run] = await outside('select * from onceward_runs');
  expect([run.id, JSON.parse(run.progress)]).toEqual([
    id,
    {
      ...{ application: 'shop', operation: 'buy', key: ['7'], fingerprint: sha('n1;'), keepMs: 5, isSaga: true },
      input: 'v[1]',
      finished: [['pay', 'v[2]']],
      rejection: 'r[[1,-1],"no"]',
      doubt: { action: 'undo pay', since: expect.any(Number) },
      trouble: { failures: 1, action: 'undo pay', error: { name: 'string', message: 'text' } },
    },
  ]);
});

test('a message that waits for a column is stored as documented', async () => {
  const { define, once, outside } = await setUp(sqliteHarness);
  await outside('create table orders (number text primary key, revision integer)');
  const column = { table: 'orders', id: 'number', name: 'revision' };
  const box = mailbox();
  await once.consume(box, define({ key: undefined, guard: sequence({ entity: () => 7, number: () => 3, column }) }));
  await box.send('{}');
  const [row] = await outside('select awaits, turn, gate, record_id from onceward_parked');
  const id = sha('0:6:orders6:number8:revision1:7');
  expect({ ...row, gate: JSON.parse(row.gate) }).toEqual({
    awaits: id,
    turn: 3,
    gate: { id, entity: ['7'], column, rule: { kind: 'sequence', number: '3', previous: '2', origin: '0' } },
    record_id: sha('4:shop4:book1:71:3'),
  });
});

test('records in Redis have their documented names, under every tag', async () => {
  const own = `${randomUUID()}:`;
  const client = await connectRedis({ library: 'ioredis', url: server('redis').url }, { keyPrefix: own });
  const once = createOnce({ name: 'shop', store: redisStore(client), logger: false, counts: false });
  const op = once.external('book', { key: (n) => n, keep: '10m', call: (n) => n, whenUnknown: 'hold' });
  const byDigit = new Map();
  for (let n = 0; byDigit.size < 16; n++) byDigit.set(idOf('shop', 'book', n)[0], n);
  await Promise.all(Array.from(byDigit.values(), (n) => op(n))).finally(() => once.close());
  for (const n of byDigit.values()) {
    const [, ...rest] = (await client.get(redisKeyOf(idOf('shop', 'book', n)))).split(' ');
    expect(rest).toEqual([sha(`n${n};`), `v[${n}]`]);
  }
});
