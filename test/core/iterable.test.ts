import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import { expect, test } from 'vitest';
import { setUp, sqliteHarness } from '../support/databases.js';
import { coded, range, signal } from '../support/waiting.js';

test('it takes lines, bytes, and objects whose body stands for its JSON', async () => {
  const { once, define, ledger, count } = await setUp(sqliteHarness);
  const op = define({ orderBy: () => 'one lane' });
  const lines = createInterface({ input: Readable.from(['{"id":1}\r\n{"id"', ':2}\n']) });
  await (await once.consume(lines, op)).done;
  await (
    await once.consume(
      [
        Buffer.from('{"id":3}'),
        { body: { id: 2n ** 60n } },
        { body: { id: 1 }, headers: null, timestamp: null },
        { body: { id: 1 }, id: 7n, headers: { n: 1n } },
      ],
      op,
    )
  ).done;
  expect([await ledger(), await count('onceward_sightings')]).toEqual([['1', '2', '3', String(2n ** 60n)], 0]);
});

test('it is read no further ahead than `prefetch`', async () => {
  const { once, define, count, book } = await setUp(sqliteHarness, 'group');
  let [pulled, acked, mostAhead] = [0, 0, 0];
  async function* endless() {
    for (const id of range(1000)) {
      mostAhead = Math.max(mostAhead, ++pulled - acked);
      yield { body: { id }, ack: () => acked++ };
    }
  }
  await (await once.consume(endless(), define({ handle: (m, { tx }) => book(tx, m.id) }), { prefetch: 16 })).done;
  expect([mostAhead, acked, await count('ledger')]).toEqual([16, 1000, 1000]);
});

test('when it throws, or yields nonsense, what came before is finished and `done` rejects', async () => {
  const { once, define, ledger } = await setUp(sqliteHarness);
  const op = define();
  async function* failing() {
    yield '{"id":"a"}';
    throw new Error('disk error');
  }
  await expect((await once.consume(failing(), op)).done).rejects.toThrow('disk error');
  for (const nonsense of [
    { id: 'no body' },
    { body: '{}', id: 2 ** 53 },
    { body: { id: 'b', lines: new Map([[1, 2]]) } },
    { body: '{}', timestamp: 5 },
  ]) {
    await expect((await once.consume([nonsense], op)).done).rejects.toMatchObject(coded('INVALID_INPUT'));
  }
  expect(await ledger()).toEqual(['a']);
});

test('`done` waits for retries that are due soon', async () => {
  const { once, define, ledger, book } = await setUp(sqliteHarness);
  let runs = 0;
  const op = define({ handle: (m, { tx }) => (++runs < 3 ? Promise.reject(new Error('not yet')) : book(tx, m.id)) });
  await (await once.consume(['{"id":"a"}'], op, { retry: { minDelay: '20ms' } })).done;
  expect(await ledger()).toEqual(['a']);
});

test('stopping closes the iterator', async () => {
  const { once, define } = await setUp(sqliteHarness);
  const closed = signal();
  async function* endless() {
    try {
      for (let id = 0; ; id++) yield { body: { id } };
    } finally {
      closed.fire(true);
    }
  }
  await (await once.consume(endless(), define())).stop();
  expect(await closed).toBe(true);
});
