import { randomUUID } from 'node:crypto';
import { createOnce, Rejection, sequence, version } from 'onceward';
import { pgStore } from 'onceward/pg';
import { CrashTestFailure, crashTest } from 'onceward/testing';
import { describe, expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { newPool, pgHarness } from '../support/databases.js';
import { coded } from '../support/waiting.js';

const ORDERS = [
  { id: 'a', cents: 10, number: 1 },
  { id: 'b', cents: 200, number: 2 },
];
const DEBIT = 'update accounts set cents = cents - $1';

/** A user's test: an account, and a mailer that only counts. */
async function setUp() {
  const pool = newPool((await pgHarness().create()).url);
  const once = createOnce({ name: 'billing', store: pgStore(pool), logger: false });
  onTestFinished(() => once.close());
  await once.migrate();
  await pool.query("create table accounts as select 0 as cents, '' as history");
  const mails = [];
  const account = async () => (await pool.query('select * from accounts')).rows[0];
  const options = {
    inputs: ORDERS,
    seed: 7,
    randomSchedules: 3,
    async reset() {
      mails.length = 0;
      await pool.query("update accounts set cents = 1000, history = ''");
    },
    check: async () => void expect((await account()).cents).toBe(790),
  };
  const debit = (definition) =>
    once.atomic('debit', {
      key: (order) => order.id,
      handle: async (order, { tx }) => void (await tx.query(DEBIT, [order.cents])),
      ...definition,
    });
  const failure = (operation, more = {}) =>
    crashTest(operation, { ...options, ...more }).then(
      () => expect.unreachable('the mistake was not caught'),
      (error) => (error instanceof CrashTestFailure ? error : Promise.reject(error)),
    );
  return { pool, once, mails, account, options, debit, failure };
}

describe('it catches', () => {
  test('a write through the pool instead of tx', async () => {
    const { pool, debit, failure } = await setUp();
    const { message, seed, cause } = await failure(
      debit({ handle: async (order) => void (await pool.query(DEBIT, [order.cents])) }),
    );
    expect(message).toBe(`'debit' fails its crash test, with seed 7. The shortest schedule that shows it:
  1. Input 0 is delivered, and the process dies before the commit.
  2. What is not acknowledged comes one by one: 0 (applied), 1 (applied).
Then check fails: expected 780 to be 790 // Object.is equality
An effect outlives the rollback. Write through \`tx\` only, and leave mails and other calls to \`emit\` or \`once.external\`.
Input 0: { id: 'a', cents: 10, number: 1 }
Input 1: { id: 'b', cents: 200, number: 2 }`);
    expect([seed, cause.name]).toEqual([7, 'AssertionError']);
  });

  test('a mail sent from an atomic handler, between two statements', async () => {
    const { mails, debit, failure } = await setUp();
    async function handle(order, { tx }) {
      await tx.query(DEBIT, [order.cents]);
      if (order.cents > 100) mails.push(order.id);
      await tx.query('select 1');
    }
    const { schedule } = await failure(debit({ handle }), { check: () => mails.length === 1 });
    expect(schedule).toEqual([`Input 1 is delivered, and the process dies after statement 1 ('${DEBIT}').`]);
  });

  test.each([
    ['the time', (order) => [order.id, Date.now()]],
    ['the day', (order) => [order.id, new Date().toISOString().slice(0, 10)]],
    ['the minute of the hour', (order) => [order.id, new Date().getMinutes()]],
    ['a random number', () => randomUUID()],
  ])('a key made from %s', async (_, key) => {
    const { debit, failure } = await setUp();
    const RealDate = Date;
    const { message, schedule } = await failure(debit({ key }));
    expect(schedule).toEqual(Array(2).fill('Input 1 is delivered: applied.'));
    expect(message).toMatch(/Input 1 has the key .*, and when it comes later /);
    expect(Date).toBe(RealDate);
  });

  test('a key that the schema fills in from the date, and a version made from it', async () => {
    const { once, debit, failure } = await setUp();
    const today = () => Math.floor(Date.now() / 86_400_000);
    const input = z.looseObject({ day: z.number().default(today) });
    const guard = version({ entity: (order) => order.id, version: today });
    for (const operation of [
      debit({ input, key: ({ id, day }) => [id, day] }),
      once.atomic('v', { guard, handle() {} }),
    ]) {
      expect((await failure(operation, { check() {} })).message).toContain('and when it comes later');
    }
  });

  test('a key that two orders share', async () => {
    const { debit, failure } = await setUp();
    const { schedule, message } = await failure(debit({ key: () => 'the account' }));
    expect(schedule).toEqual([]);
    expect(message).toContain('0 (applied), 1 (conflict)');
  });

  test('a balance that is read without a lock, which orderBy mends', async () => {
    const { once, debit, failure, options } = await setUp();
    async function handle(order, { tx }) {
      const { rows } = await tx.query('select cents from accounts');
      // Both reads are under way before either write, however the server schedules them.
      await tx.query('select pg_sleep(0.02)');
      await tx.query('update accounts set cents = $1', [rows[0].cents - order.cents]);
    }
    expect((await failure(debit({ handle }))).schedule).toEqual([
      expect.stringMatching(/^Inputs 0, 1 are delivered at once/),
    ]);
    await crashTest(once.atomic('ordered', { key: (order) => order.id, orderBy: () => 'account', handle }), options);
  });

  test('a result that depends on the order, which a guard mends', async () => {
    const { once, account, debit, failure, options } = await setUp();
    const handle = async (order, { tx }) =>
      void (await tx.query('update accounts set history = history || $1', [order.id]));
    const check = async () => (await account()).history === 'ab';
    expect((await failure(debit({ handle }), { check })).schedule).toEqual(['Input 1 is delivered: applied.']);
    const guard = sequence({ entity: () => 'account', number: (order) => order.number });
    await crashTest(once.atomic('guarded', { guard, handle }), { ...options, check });
  });

  test('a call that is retried without its idempotency key', async () => {
    const { once, mails, failure } = await setUp();
    const send = once.external('send', { key: ({ id }) => id, call: ({ id }) => mails.push(id), whenUnknown: 'retry' });
    expect((await failure(send, { check: () => mails.length === 2 })).schedule).toEqual([
      'Input 0 is delivered, and the process dies after the call, before its result is stored.',
    ]);
  });

  test('a handler that never succeeds', async () => {
    const { debit, failure } = await setUp();
    const { message } = await failure(debit({ handle: (_, { tx }) => tx.query('select * from acounts') }));
    expect(message).toContain('Input 0 never gets an outcome: relation "acounts" does not exist');
  });
});

test('a handler that swallows the death of its process commits nothing', async () => {
  const { debit, options } = await setUp();
  const handle = (order, { tx }) =>
    tx.query(DEBIT, [order.cents]).then(
      () => {},
      () => {},
    );
  await crashTest(debit({ handle }), options);
});

test('what follows a failure or an unknown outcome in its order is held back, as by a consumer', async () => {
  const { once, mails, debit, options } = await setUp();
  let hasFailed = false;
  function handle({ id }) {
    if (hasFailed) return void mails.push(id);
    hasFailed = true;
    throw new Error('only once');
  }
  const reset = () => options.reset().then(() => (hasFailed = false));
  await crashTest(debit({ orderBy: () => 1, handle }), { ...options, reset, check: () => /^a+b/.test(mails.join('')) });

  const endings = new Set();
  const send = once.external('send', { key: ({ id }) => id, orderBy: () => 1, call() {}, whenUnknown: 'hold' });
  await crashTest(send, {
    ...options,
    check: ({ outcomes }) => endings.add(outcomes.map(({ status }) => status).join()),
  });
  expect([...endings].filter((ending) => ending.startsWith('unknown'))).toEqual(['unknown,held']);
});

test('check gets the outcomes and the committed messages', async () => {
  const { once, debit, options } = await setUp();
  await once.publish('earlier', {}, { key: 1 });
  function handle(order, { emit }) {
    emit('debited', order.cents, { orderBy: order.id });
    if (order.cents > 100) throw new Rejection('too_much');
    return order.id;
  }
  function check({ outcomes, messages }) {
    expect(outcomes).toMatchObject([{ value: 'a' }, { status: 'rejected', rejection: { code: 'too_much' } }]);
    expect(messages).toEqual([{ topic: 'debited', payload: 10, orderBy: ['a'] }]);
  }
  await crashTest(debit({ handle }), { ...options, check });
  expect((await once.admin.outbox.list()).items).toMatchObject([{ topic: 'earlier' }]);
});

test("it forgets its own keys, those of a handler's own calls too, and no others", async () => {
  const { once, debit, options } = await setUp();
  const inner = debit();
  const outer = once.atomic('order', { key: (order) => order.id, handle: (order, { tx }) => inner(order, { tx }) });
  await outer(ORDERS[0]);
  await inner({ id: 'other', cents: 1 });
  await expect(crashTest(outer, options)).resolves.toMatchObject({
    seed: 7,
    boundaries: expect.arrayContaining([`after statement 1 ('${DEBIT}'), before the commit`]),
  });
  expect((await inner.attempt({ id: 'other', cents: 1 })).status).toBe('replayed');
  expect((await inner.attempt(ORDERS[1])).status).toBe('applied');
});

test('a key can come from the message id, or from a header', async () => {
  const { once, debit, options } = await setUp();
  await crashTest(debit({ key: undefined }), options);
  const byHeader = once.atomic('by-header', {
    key: (_, { headers }) => headers.order,
    handle: async (order, { tx }) => void (await tx.query(DEBIT, [order.cents])),
  });
  await expect(crashTest(byHeader, options)).rejects.toMatchObject({
    ...coded('INVALID_KEY'),
    message: expect.stringMatching(/^Input 0: /),
  });
  await crashTest(byHeader, { ...options, delivery: ({ id }) => ({ headers: { order: id } }) });
});

test('one seed gives one run of random schedules', async () => {
  const { debit, options } = await setUp();
  let keyed = [];
  const operation = debit({ key: ({ id }) => keyed.push(id) && id, orderBy: () => 1, handle() {} });
  async function deliveries(seed) {
    keyed = [];
    await crashTest(operation, { ...options, seed, check() {} });
    return keyed.join('');
  }
  const first = await deliveries(1);
  expect(await deliveries(1)).toBe(first);
  expect(await deliveries(2)).not.toBe(first);
});

test.each([{ inputs: [] }, { inputs: Array(33).fill(ORDERS[0]) }, { reset: undefined }, { chek() {} }, { seed: 0.5 }])(
  'wrong options are refused: %#',
  async (wrong) => {
    const { debit, options } = await setUp();
    await expect(crashTest(debit(), { ...options, ...wrong })).rejects.toMatchObject(coded('INVALID_OPTION'));
    await expect(crashTest(() => {}, options)).rejects.toThrow('what once.atomic, external or saga returned');
  },
);
