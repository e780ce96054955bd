import { Rejection } from 'onceward';
import { crashTest } from 'onceward/testing';
import { describe, expect, test } from 'vitest';
import { setUp, sqliteHarness } from '../support/databases.js';
import { MODES } from '../support/modes.js';
import { setUpCharges } from '../support/runs.js';
import { ALL, TRANSACTIONAL } from './stores.js';

const inputs = [{ id: 'a' }, { id: 'b' }];
const withoutSql = ({ boundaries }) => boundaries.map((boundary) => boundary.replace(/ \(.*\)/, ''));

async function crashTwoStatements(harness, mode) {
  const { define, book, ledger, rows } = await setUp(harness, mode);
  async function handle({ id }, { tx }) {
    await book(tx, `${id}1`);
    await book(tx, `${id}2`);
  }
  return crashTest(define({ handle }), {
    inputs,
    seed: 1,
    randomSchedules: 2,
    reset: () => rows.remove(undefined, 'ledger', {}),
    check: async () => void expect((await ledger()).sort()).toEqual(['a1', 'a2', 'b1', 'b2']),
  });
}

test.each(TRANSACTIONAL)('a sound handler survives a death at each boundary on %s', async (_, harness) => {
  expect(withoutSql(await crashTwoStatements(harness, 'single')).slice(0, 6)).toEqual([
    'after the claim',
    'before its first statement',
    'after statement 1',
    'after statement 2, before the commit',
    'after the commit, whose reply it never gets',
    'before the acknowledgement',
  ]);
});

test.each(MODES.filter((mode) => mode !== 'single'))('a shared transaction dies too, in %s mode', async (mode) => {
  expect(withoutSql(await crashTwoStatements(sqliteHarness, mode))).toContain('after statement 3');
});

describe.each(ALL)('an external call on %s', (_, harness) => {
  async function crashCharges(policy, judge) {
    const { charge } = await setUpCharges(harness);
    const charges = [];
    const call = (_order, { idempotencyKey }) => void charges.push(idempotencyKey);
    const ask = (_order, { idempotencyKey }) => ({ done: charges.includes(idempotencyKey) });
    return crashTest(charge({ call, whenUnknown: policy ?? ask }), {
      inputs: [{ id: 'a' }],
      seed: 1,
      randomSchedules: 2,
      reset: () => charges.splice(0),
      check: ({ outcomes: [{ status }] }) => judge(status, charges.length),
    });
  }

  test('is made once if the provider is asked', async () => {
    const report = await crashCharges(undefined, (status, charges) => status !== 'unknown' && charges === 1);
    expect(report.boundaries).toEqual([
      'after the claim',
      'before the call',
      'after the call, before its result is stored',
      'after the commit, whose reply it never gets',
      'before the acknowledgement',
    ]);
  });

  test("ends unknown under 'hold', whether or not it was made", async () => {
    const endings = new Set();
    await crashCharges('hold', (status, charges) => endings.add(`${status} ${charges}`));
    expect([...endings].sort()).toEqual(['applied 1', 'replayed 1', 'unknown 0', 'unknown 1']);
  });
});

test('a saga dies in each step and each undo', async () => {
  const { once, book, ledger, rows } = await setUp(sqliteHarness);
  const charged = new Set();
  const refunded = new Set();
  const checkout = once.saga('checkout', {
    key: ({ id }) => id,
    steps: (first) =>
      first
        .atomic('reserve', {
          handle: async (_, { tx }) => void (await book(tx, 'reserved')),
          undo: async (_, { tx }) => void (await book(tx, 'released')),
        })
        .external('charge', {
          call: (_, { idempotencyKey }) => void charged.add(idempotencyKey),
          whenUnknown: 'retry',
          undo: { call: (_, { idempotencyKey }) => refunded.add(idempotencyKey), whenUnknown: 'retry' },
        })
        .atomic('ship', { handle: () => Promise.reject(new Rejection('no_courier')) }),
  });
  const report = await crashTest(checkout, {
    inputs: [{ id: 'a' }],
    seed: 1,
    reset: () => Promise.all([charged.clear(), refunded.clear(), rows.remove(undefined, 'ledger', {})]),
    async check({ outcomes: [{ status }] }) {
      expect([status, await ledger(), charged.size, refunded.size]).toEqual([
        'rejected',
        ['reserved', 'released'],
        1,
        1,
      ]);
    },
  });
  expect(withoutSql(report)).toEqual(
    expect.arrayContaining([
      "after statement 1, before the commit, in 'reserve'",
      "after the call, before its result is stored, in 'charge'",
      "before the call, in 'undo charge'",
      "after the commit, whose reply it never gets, in 'undo reserve'",
    ]),
  );
});
