import { channel } from 'node:diagnostics_channel';
import { expect, onTestFinished, test, vi } from 'vitest';
import { z } from 'zod';
import { setUp, sqliteHarness } from '../support/databases.js';
import { events } from '../support/waiting.js';

test('outcomes and failures are published on diagnostics channels', async () => {
  const { define } = await setUp(sqliteHarness);
  const raw = [];
  const listener = (event) => raw.push(event);
  channel('onceward:outcome').subscribe(listener);
  onTestFinished(() => void channel('onceward:outcome').unsubscribe(listener));
  const failures = events('failure');
  const error = new Error('boom');
  const op = define({ handle: (m) => (m.id === 'b' ? Promise.reject(error) : undefined) });
  for (const input of [{ id: 'a' }, { id: 'a' }, { id: 'a', more: 1 }, { id: 'b' }]) await op(input).catch(() => {});

  const call = { application: 'shop', operation: 'book', durationMs: expect.any(Number) };
  expect(raw).toEqual(['applied', 'replayed', 'conflict'].map((status) => ({ ...call, key: ['a'], status })));
  expect(failures.seen).toEqual([{ ...call, key: ['b'], error }]);
});

async function consumeSecrets(logger) {
  const { define, once, parked } = await setUp(sqliteHarness, 'single', { logger });
  const op = define({
    input: z.strictObject({ id: z.string() }),
    handle: (m) => Promise.reject(new Error(`cannot book ${m.id}`)),
  });
  const bodies = ['SECRET', '{"SECRET":1}', '{"id":"SECRET"}'];
  const messages = bodies.map((body) => ({ body, id: 'SECRET', headers: { token: 'SECRET' } }));
  await (await once.consume(messages, op, { retry: { attempts: 2, minDelay: 1 } })).done;
  return parked();
}

test('parked messages are logged by default, without anything from the message', async () => {
  const stderr = vi.spyOn(console, 'error').mockImplementation(() => {});
  onTestFinished(() => stderr.mockRestore());
  const parked = await consumeSecrets(undefined);
  const lines = stderr.mock.calls.map(([line]) => JSON.parse(line));
  expect(lines.filter(({ level }) => level === 'error')).toMatchObject(
    parked.map(({ id, reason }) => ({ id, reason })),
  );
  expect(lines.filter(({ level }) => level === 'warn')).toMatchObject([{ reason: 'failed', attempts: 1 }]);
  expect(JSON.stringify(lines)).not.toContain('SECRET');
});

test('a logger is called as pino is, and one that throws stops nothing', async () => {
  const calls = [];
  const logger = {
    warn() {},
    error(fields, message) {
      calls.push([this === logger, fields.consumer, typeof message]);
      throw new Error('disk full');
    },
  };
  expect(await consumeSecrets(logger)).toHaveLength(3);
  expect(calls).toEqual(Array(3).fill([true, 'iterable:book', 'string']));
});

test('a lost connection is logged by default, and so is its return', async () => {
  const stderr = vi.spyOn(console, 'error').mockImplementation(() => {});
  onTestFinished(() => stderr.mockRestore());
  const { define, once } = await setUp(sqliteHarness, 'single', { logger: undefined });
  const back = events('reconnected');
  const receivers = [];
  const subscribe = async (receiver) => receivers.push(receiver) && { windDown: async () => {}, close: async () => {} };
  await once.consume({ name: 'custom', subscribe }, define());
  receivers[0].lost(new Error('reset\n\u001b[31m'));
  await back.reach(1);
  expect(stderr.mock.calls.join()).not.toMatch(/\p{Cc}/u);
  expect(stderr.mock.calls.map(([line]) => JSON.parse(line))).toMatchObject([
    { level: 'warn', from: 'broker', consumer: 'custom', error: { message: 'reset\n\u001b[31m' } },
    { level: 'info', to: 'broker' },
  ]);
});
