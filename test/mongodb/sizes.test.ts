import { expect, test } from 'vitest';
import { setUp, storeHarness } from '../support/databases.js';
import { coded } from '../support/waiting.js';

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
