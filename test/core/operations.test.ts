import { cpSync, symlinkSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';
import { createOnce, OncewardError, Rejection } from 'onceward';
import { sqliteStore } from 'onceward/sqlite';
import * as v from 'valibot';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { setUp, sqliteHarness, temporaryFolder } from '../support/databases.js';
import { coded, range, signal } from '../support/waiting.js';

const start = (options?) => setUp(sqliteHarness, 'single', options);

test.each([
  ['Zod', z.object({ id: z.string(), cents: z.number(), at: z.number().default(Math.random) })],
  ['Valibot', v.object({ id: v.string(), cents: v.number(), at: v.optional(v.number(), Math.random) })],
])('a %s schema checks the input, and its defaults are not part of the fingerprint', async (_, input) => {
  const { define, once } = await start();
  const narrowed = define({ input, fingerprint: (m) => m, handle: (m) => m.at }, once, 'narrowed');
  for (const op of [define({ input, handle: (m) => m.at }), narrowed]) {
    await expect(op({ id: 'a', cents: '1' })).rejects.toMatchObject({
      code: 'INVALID_INPUT',
      message: expect.stringContaining('cents: '),
    });
    const value = await op({ id: 'a', cents: 1 });
    expect(value).toBeTypeOf('number');
    expect(await op.attempt({ id: 'a', cents: 1 })).toEqual({ status: 'replayed', value });
  }
});

test('a slow asynchronous schema does not let later calls overtake', async () => {
  const { define, ledger } = await start();
  const lastChecked = signal();
  const input = z.any().refine(async ({ id }) => {
    if (id === 0) await lastChecked;
    if (id === 3) setImmediate(lastChecked.fire);
    return id !== 2;
  });
  const op = define({ input, orderBy: () => 'one lane' });
  await Promise.allSettled(range(4).map((id) => op({ id })));
  expect(await ledger()).toEqual(['0', '1', '3']);
});

test('`fingerprint` narrows the comparison, and false turns it off', async () => {
  const { define, once } = await start();
  const statuses = async (op) => {
    const inputs = [{ cents: 1, trace: 'a' }, { cents: 1, trace: 'b' }, { cents: 2 }];
    return (await Promise.all(inputs.map((each) => op.attempt({ id: 'k', ...each })))).map(({ status }) => status);
  };
  expect(await statuses(define({ fingerprint: (m) => m.cents }))).toEqual(['applied', 'replayed', 'conflict']);
  expect(await statuses(define({ fingerprint: false }, once, 'off'))).toEqual(['applied', 'replayed', 'replayed']);
  const misspelt = define({ fingerprint: (m) => m.cnets }, once, 'misspelt');
  await expect(misspelt({ id: 'k', cents: 1 })).rejects.toThrow('returned undefined');
});

test('{ key } stands in for a key that is not in the input, and a missing one is refused', async () => {
  const { define, once, ledger } = await start();
  const op = define({ key: undefined });
  await expect(op({ id: 'a' })).rejects.toMatchObject(coded('INVALID_KEY'));
  await expect(op({ id: 'a' }, { key: '' })).rejects.toMatchObject(coded('INVALID_KEY'));
  for (const key of ['one', 'two', 'one']) await op({ id: 'a' }, { key });
  const keyed = define({}, once, 'keyed');
  await expect(keyed({ id: 'b' }, { key: null })).rejects.toMatchObject(coded('INVALID_KEY'));
  expect(await ledger()).toEqual(['a', 'a']);
});

test('a mistake in the options names its field', async () => {
  const { once, define, replica } = await start();
  const op = define();
  expect(() => define()).toThrow(expect.objectContaining(coded('DUPLICATE_OPERATION')));
  const handle = () => {};
  const mistakes = {
    'name must be': () => createOnce({ store: sqliteStore(':memory:') }),
    'store must be': () => createOnce({ name: 'a', store: {} }),
    'limits.keyBytes must be': () => replica({ limits: { keyBytes: 0 } }),
    "keep must be a duration from '1ms' to '1000y'": () => once.atomic('a', { handle, keep: 'a while' }),
    'timeout must be': () => once.atomic('a', { handle, timeout: '30' }),
    'wait must be': () => once.atomic('a', { handle, wait: -1 }),
    'handle must be a function': () => once.atomic('a', {}),
    'key must be a function': () => once.atomic('a', { handle, key: 'id' }),
    "but is 'keys'": () => once.atomic('a', { handle, keys: (m) => m.id }),
    'input must be a Standard Schema': () => once.atomic('a', { handle, input: { type: 'object' } }),
    'neither handle nor group': () => once.atomic('a', { handle, handleBatch: handle }),
    'prefetch must be': () => once.consume([], op, { prefetch: 0 }),
    'needs a source': () => once.consume('text', op),
    'name must be set': () => once.consume([], () => op),
    'the same createOnce': () => replica().consume([], op),
  };
  for (const [message, make] of Object.entries(mistakes)) {
    await expect((async () => make())()).rejects.toMatchObject({
      ...coded('INVALID_OPTION'),
      message: expect.stringContaining(message),
    });
  }
});

test('a Rejection from a second copy of the package is recognised', async () => {
  const folder = temporaryFolder();
  cpSync('dist', join(folder, 'dist'), { recursive: true });
  writeFileSync(join(folder, 'package.json'), '{"type":"module"}');
  symlinkSync(resolve('node_modules'), join(folder, 'node_modules'));
  const other = createRequire(import.meta.url)(join(folder, 'dist/index.js'));
  expect(other.Rejection).not.toBe(Rejection);

  const { define } = await start();
  const op = define({ handle: () => Promise.reject(new other.Rejection('no')) });
  const { status, rejection } = await op.attempt({ id: 'a' });
  expect([status, rejection instanceof other.Rejection]).toEqual(['rejected', true]);
  expect(new other.OncewardError('BUSY', '')).toBeInstanceOf(OncewardError);
  expect(rejection instanceof class extends Rejection {}).toBe(false);
  expect(Object.assign(new Error(), { name: 'Rejection', code: 'no' }) instanceof Rejection).toBe(false);
});
