import { createOnce } from 'onceward';
import { describe, expect, onTestFinished, test } from 'vitest';
import { commandFor } from '../support/command.js';
import { pgHarness, sqliteHarness, storeHarness } from '../support/databases.js';
import { redisHarness } from '../support/redis.js';
import { server } from '../support/servers.js';
import { HOSTILE, setUpTrouble } from '../support/trouble.js';
import { eventually } from '../support/waiting.js';

const HARNESSES = {
  SQLite: sqliteHarness,
  PostgreSQL: pgHarness(),
  MySQL: storeHarness('mysql', 'mysql2'),
  MongoDB: storeHarness('mongodb', 'mongodb'),
  Redis: redisHarness({ library: 'node-redis', url: server('redis').url }),
  'Redis Cluster': redisHarness({ library: 'node-redis', url: server('cluster').url, isCluster: true }),
};

describe.each(Object.entries(HARNESSES))('on %s', (_, harness) => {
  test('an operator finds what is stuck, and clears it', { timeout: 240_000 }, async () => {
    const { address, ids, broken, ledger, parked, charge, charges, op } = await setUpTrouble(harness);
    const onceward = commandFor(address);
    expect(await onceward('status')).toMatchObject({
      code: 6,
      err: '',
      out: expect.stringMatching(/^shop .*needs attention.*2 parked, 0 retrying, 2 held/s),
    });
    expect(await onceward('explain', 'book', 'paid')).toMatchObject({
      code: 0,
      out: expect.stringMatching(/^Applied\..*UTC.*receipt: 'paid'/s),
    });
    expect((await onceward('explain', 'book', 'a1')).out).toMatch(/^Parked.*ledger is closed.*behind it: 2.*a2.*a3/s);
    expect((await onceward('parked', 'show', ids[3], '--body')).bytes).toEqual(Buffer.from(`not json ${HOSTILE}`));
    expect((await onceward.json('doctor')).findings).toContainEqual(
      expect.objectContaining({ check: 'unknown', level: 'warning', application: 'shop' }),
    );

    broken.clear();
    expect(await onceward.json('parked', 'retry', '--reason', 'failed')).toEqual({ done: 1, missing: [], busy: [] });
    expect((await onceward('parked', 'discard', ids[3], '--yes')).code).toBe(0);
    await eventually(async () => expect(await parked()).toEqual([]));
    expect(await ledger()).toEqual(['paid', 'a1', 'a2', 'a3']);

    expect((await onceward.json('unknown', 'list')).items).toMatchObject([{ operation: 'charge', key: ['doubt'] }]);
    await onceward('unknown', 'resolve', 'charge', 'doubt', '--done', '--value', '{"id":9007199254740993}', '-y');
    expect([await charge({ id: 'doubt' }), charges]).toEqual([{ id: 9007199254740993n }, ['doubt']]);
    expect((await onceward('forget', 'book', 'paid', '--yes')).code).toBe(0);
    expect((await op.attempt({ id: 'paid' })).status).toBe('applied');
    expect(await onceward('prune', '--yes')).toMatchObject({ code: 0, out: 'Forgot 0 records.\n' });
    expect((await onceward('status')).code).toBe(0);
  });

  if (!harness.capabilities.transactions) return;

  test('it migrates an empty database, and clears an outbox', { timeout: 240_000 }, async () => {
    const { address, store } = await harness.create();
    const onceward = commandFor(address);
    expect(await onceward('doctor')).toMatchObject({
      code: 6,
      out: expect.stringMatching(/problem +schema .*missing/),
    });
    expect((await onceward('migrate')).code).toBe(0);
    const once = createOnce({ name: 'mail', store: store(), logger: false, counts: false });
    onTestFinished(() => once.close());
    for (const topic of ['good', 'bad']) await once.publish(topic, {}, { key: 1 });
    const { items } = await onceward.json('outbox', 'list');
    expect(items).toMatchObject([{ topic: 'good', state: 'waiting' }, { topic: 'bad' }]);
    expect((await onceward('outbox', 'retry', items[0].id)).code).toBe(0);
    expect((await onceward.json('outbox', 'discard', '--topic', 'bad', '--yes')).done).toBe(1);
    expect((await once.admin.outbox.list()).items).toMatchObject([{ topic: 'good' }]);
  });
});

/** Node's flags for a project that lacks these packages. */
function without(...packages) {
  const inline = (source) => `data:text/javascript,${encodeURIComponent(source)}`;
  const hooks = `export const resolve = (name, context, next) => next(${JSON.stringify(packages)}.includes(name) ? 'not-installed' : name, context);`;
  return ['--import', inline(`import { register } from 'node:module'; register(${JSON.stringify(inline(hooks))});`)];
}

test.each([
  ['PostgreSQL', 'pg', 'postgres'],
  ['Redis', 'redis', 'ioredis'],
  ['Redis Cluster', 'redis', 'ioredis'],
])('on %s without %s it uses %s, and without both it says what to install', async (name, first, second) => {
  const { address } = await setUpTrouble(HARNESSES[name]);
  expect((await commandFor(address, without(first)).json('status')).parked).toMatchObject({ parked: 2, held: 2 });
  expect(await commandFor(address, without(first, second))('status')).toMatchObject({
    code: 1,
    err: expect.stringContaining(`npm install ${first}`),
  });
});
