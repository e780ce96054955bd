import { createOnce, NoEffect } from 'onceward';
import { expect, test } from 'vitest';
import { setUp, sqliteHarness } from '../support/databases.js';
import { inTurn, timesOut } from '../support/runs.js';
import { coded } from '../support/waiting.js';

const call = () => {};
const step = { call, whenUnknown: 'hold' };

test.each([
  [{ call }, /whenUnknown must be 'hold', 'retry' or a function/],
  [{ whenUnknown: 'hold' }, /call must be a function/],
  [{ ...step, handle: call }, /Each field .* but is 'handle'/],
  [{ ...step, settle: '1s' }, /With settle/],
  [{ ...step, retryWithin: '1h' }, /With retryWithin/],
  [{ ...step, lease: 10 }, /lease must be at least 100 ms/],
  [{ ...step, record: true }, /record must be a function/],
  [undefined, /must be an object/],
])('external(%o) is refused', async (definition, message) => {
  const { once } = await setUp(sqliteHarness);
  expect(() => once.external('charge', definition)).toThrow(message);
  once.external('charge', step);
});

test.each([
  [/must be a function/, [step]],
  [/its argument with steps added/, (first) => void first.external('a', step)],
  [/its argument with steps added/, (first) => first],
  [/name must be unique/, (first) => first.external('a', step).external('a', step)],
  [/name must be unique/, (first) => first.external('undo a', step)],
  [/but is 'compensate'/, (first) => first.external('a', { ...step, compensate: step })],
  [/undo of 'a' must be \{ call, whenUnknown \}/, (first) => first.external('a', { ...step, undo: call })],
  [/whenUnknown must be/, (first) => first.external('a', { ...step, undo: { call } })],
  [/but is 'call'/, (first) => first.atomic('a', step)],
])('a saga is refused with %s', async (message, steps) => {
  const { once } = await setUp(sqliteHarness);
  expect(() => once.saga('checkout', { steps })).toThrow(message);
});

test('a context keeps its signal through a spread, and each try gets its own copy of the input', async () => {
  const { once } = await setUp(sqliteHarness);
  const seen = [];
  function spoil(order, context) {
    seen.push([order.cents++, { ...context }.signal instanceof AbortSignal]);
    if (seen.length === 1) throw new NoEffect();
  }
  const steps = (first) => first.external('a', { ...step, call: spoil }).external('b', { ...step, call: spoil });
  await once.saga('checkout', { key: () => 1, steps })({ cents: 5 });
  expect(seen).toEqual([
    [5, true],
    [5, true],
    [5, true],
  ]);
});

test('logs name neither the key nor the error’s text', async () => {
  const { store } = await setUp(sqliteHarness);
  const lines = [];
  const log = (fields, message) => lines.push(JSON.stringify([message, fields]));
  const once = createOnce({ name: 'shop', store: store(), logger: { info: log, warn: log, error: log } });
  const record = timesOut;
  const op = once.external('charge', { key: (id) => id, whenUnknown: 'retry', call: inTurn(timesOut, call), record });
  await op.attempt('secret');
  await expect(op('secret')).rejects.toMatchObject(coded('UNFINISHED'));
  await once.close();
  expect(lines.slice(0, 2)).toEqual([
    expect.stringContaining('outcome unknown'),
    expect.stringContaining('will be retried'),
  ]);
  expect(lines.join()).not.toMatch(/secret|hang up/);
});
