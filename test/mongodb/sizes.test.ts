import { expectVersion } from 'onceward';
import { expect, test } from 'vitest';
import { setUp, storeHarness } from '../support/databases.js';
import { mailbox } from '../support/mailbox.js';
import { coded, eventually } from '../support/waiting.js';

const harness = storeHarness('mongodb', 'mongodb');
const MIB = 1024 * 1024;
const limits = { inputBytes: 64 * MIB, valueBytes: 64 * MIB };

test('a call whose input no document can hold is refused before it is made, and its neighbours are made', async () => {
  const { once } = await setUp(harness, 'single', { limits });
  const made = [];
  const call = ({ id }) => void made.push(id);
  const op = once.external('charge', { key: (m) => m.id, call, whenUnknown: 'hold', record() {} });
  const inputs = [
    { id: 'huge', note: 'x'.repeat(17 * MIB) },
    { id: 'large', note: 'x'.repeat(15 * MIB) },
    { id: 'small' },
  ];
  const [huge, ...others] = await Promise.allSettled(inputs.map((input) => op(input)));
  expect(huge.reason).toMatchObject({ ...coded('LIMIT_EXCEEDED'), message: expect.stringMatching(/MongoDB.*16 MiB/) });
  expect(others.map(({ status }) => status)).toEqual(['fulfilled', 'fulfilled']);
  expect(made.sort()).toEqual(['large', 'small']);
});

test('a saga whose values outgrow a document is in doubt about that step, and goes on once it is resolved', async () => {
  const { once } = await setUp(harness, 'single', { limits });
  const made = [];
  const step = (name, value) => ({ whenUnknown: 'hold', call: () => made.push(name) && value });

  const saga = once.saga('export', {
    key: (m) => m.id,
    steps: (s) =>
      s.external('first', step('first', 'x'.repeat(9 * MIB))).external('second', step('second', 'y'.repeat(9 * MIB))),
  });
  expect(await saga.attempt({ id: 'a' })).toMatchObject({
    status: 'unknown',
    held: true,
    cause: coded('LIMIT_EXCEEDED'),
  });
  await once.admin.unknown.resolve('export', 'a', { done: true, step: 'second', value: 'small' });
  expect([(await saga({ id: 'a' })).second, made]).toEqual(['small', ['first', 'second']]);
});

/** A consumer whose handler fails for the ids in `failing`. `refusals` has what it logs of messages that it cannot park. */
async function consuming(options = {}, definition = {}) {
  const refusals = [];
  const error = (fields, message) => message.includes('too large to park') && refusals.push(fields);
  const context = await setUp(harness, 'single', { ...options, logger: { info() {}, warn() {}, error } });
  const [box, failing] = [mailbox(), new Set()];
  const handle = (m, { tx }) => (failing.has(m.id) ? Promise.reject(new Error('bug')) : context.book(tx, m.id));
  const op = context.define({
    ...definition,
    orderBy: (m) => m.lane,
    handle: async (...args) => void (await handle(...args)),
  });
  const consumer = await context.once.consume(box, op, { retry: { attempts: 1 } });
  const refused = (times) => eventually(() => expect(refusals.length).toBeGreaterThanOrEqual(times));
  return { ...context, box, failing, consumer, refusals, refused };
}

const note = 'x'.repeat(17 * MIB);

test('a message that is too large to park stays unacknowledged, and others are parked and run', async () => {
  const { box, consumer, refusals, refused, parked, ledger } = await consuming();
  const before = box.send('{');
  box.send({ id: 'huge', lane: 'a', note });
  await Promise.all([before, box.send('['), box.send({ id: 'next', lane: 'a' })]);
  await refused(2);
  expect(refusals[0]).toMatchObject({ reason: 'oversized', error: { message: expect.stringContaining('16 MiB') } });
  await consumer.stop();
  expect([(await parked()).length, await ledger(), box.acked.length]).toEqual([2, ['next'], 3]);
});

test('one that fails holds back its own lane and no other, until it succeeds', async () => {
  const { box, failing, refused, parked, ledger } = await consuming({ limits });
  failing.add('huge').add('fails');
  const lane = [box.send({ id: 'huge', lane: 'a', note }), box.send({ id: 'behind', lane: 'a' })];
  await Promise.all([box.send({ id: 'fails', lane: 'b' }), box.send({ id: 'other', lane: 'c' })]);
  await refused(3);
  expect([(await parked()).map(({ key }) => key), await ledger(), box.acked.length]).toEqual([
    [['fails']],
    ['other'],
    2,
  ]);
  failing.clear();
  await Promise.all(lane);
  expect(await ledger()).toEqual(['other', 'huge', 'behind']);
});

test('one that is held does not keep the message ahead of it from being retried', async () => {
  const { once, box, failing, refused, parked, ledger } = await consuming({ limits });
  failing.add('first');
  await box.send({ id: 'first', lane: 'a' });
  const lane = [box.send({ id: 'huge', lane: 'a', note }), box.send({ id: 'behind', lane: 'a' })];
  await refused(1);
  failing.clear();
  await once.admin.parked.retry((await parked())[0].id);
  await Promise.all(lane);
  await eventually(async () => expect(await ledger()).toEqual(['first', 'huge', 'behind']));
});

test('one that conflicts holds nothing back', async () => {
  const { box, refusals, refused, ledger } = await consuming({ limits });
  await box.send({ id: 'taken', lane: 'a' });
  box.send({ id: 'taken', lane: 'a', note });
  await refused(1);
  await box.send({ id: 'next', lane: 'a' });
  expect([refusals[0].reason, await ledger(), box.acked.length]).toEqual(['conflict', ['taken', 'next'], 2]);
});

test('a lost compare and swap that is too large to park does not run once its version has come', async () => {
  const guard = expectVersion({ entity: (m) => m.lane, expected: (m) => m.expected });
  const { box, consumer, refusals, refused, ledger } = await consuming({ limits }, { guard });
  box.send({ id: 'huge', lane: 'a', expected: 1, note });
  await box.send({ id: 'next', lane: 'a', expected: 0 });
  await refused(refusals.length + 2);
  await consumer.stop();
  expect(await ledger()).toEqual(['next']);
});
