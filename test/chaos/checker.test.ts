import { expect, test } from 'vitest';
import { check, lastLine } from '../../chaos/checker.js';

/** Shopper 1 places a card order and a plain one, and a third is declined. */
function soundRun() {
  const purchase = (id, more, status, receipt) => ({
    order: { id, shopper: 1, cents: 100, isDeclined: false, card: undefined, ...more },
    key: String(id),
    presses: 2,
    answers: [0, 1].map(() => ({ status, body: `${id} ${receipt}` })),
  });
  const placed = () => [
    { order: 0, receipt: 'a' },
    { order: 1, receipt: 'b' },
  ];
  return {
    purchases: [
      purchase(0, { card: 'hold' }, 201, 'a'),
      purchase(1, {}, 201, 'b'),
      purchase(2, { isDeclined: true }, 402, 'c'),
    ],
    orders: placed(),
    bookings: placed(),
    charges: [{ order: 0, receipt: 'p' }],
    payments: [{ order: 0, receipt: 'p' }],
    spent: new Map([[1, 200]]),
  };
}

test('a sound run passes', () => {
  expect(lastLine(check(soundRun()), 4)).toBe('6 operations, 4 faults: 0 lost, 0 doubled');
});

test.each([
  [
    'an accepted order without its row',
    'lost',
    (run) => run.spent.set(1, 100) && run.orders.pop() && run.bookings.pop(),
  ],
  ['a missing booking', 'lost', (run) => run.bookings.pop()],
  ['a missing charge', 'lost', (run) => run.charges.pop()],
  ['a charge that was not recorded', 'lost', (run) => run.payments.pop()],
  ['a repeat without an answer', 'lost', (run) => run.purchases[1].answers.pop()],
  ['a missing debit', 'lost', (run) => run.spent.set(1, 100)],
  ['a second debit', 'doubled', (run) => run.spent.set(1, 300)],
  ['a second order', 'doubled', (run) => run.spent.set(1, 300) && run.orders.push({ order: 1, receipt: 'x' })],
  ['a second booking', 'doubled', (run) => run.bookings.push(run.bookings[1])],
  ['a second charge', 'doubled', (run) => run.charges.push({ order: 0, receipt: 'q' })],
  ['a second payment', 'doubled', (run) => run.payments.push(run.payments[0])],
  ['a booking of a declined order', 'wrong', (run) => run.bookings.unshift({ order: 2, receipt: 'c' })],
  ['a payment with another receipt', 'wrong', (run) => Object.assign(run.payments[0], { receipt: 'q' })],
  ["another's answer", 'wrong', (run) => Object.assign(run.purchases[1], { answers: run.purchases[0].answers })],
  ['a refusal that is not replayed', 'wrong', (run) => Object.assign(run.purchases[2].answers[1], { body: '2 d' })],
  ['bookings out of order', 'wrong', (run) => run.bookings.reverse()],
])('%s is %s', (_, kind, spoil) => {
  const run = soundRun();
  spoil(run);
  const verdict = check(run);
  expect(['lost', 'doubled', 'wrong'].filter((each) => verdict[each].length > 0)).toEqual([kind]);
});
