import { idempotentHandler } from 'onceward/http';
import { expect, test } from 'vitest';
import { setUp, sqliteHarness } from '../support/databases.js';

async function route(limits) {
  const { once } = await setUp(sqliteHarness, 'single', { limits });
  const handle = idempotentHandler(once, { effects: 'atomic', caller: () => 'ann' }, async (request, { emit }) => {
    emit('noted', 'x'.repeat(Number(await request.text()) - 2));
    return new Response();
  });
  return (key, body) =>
    handle(new Request('http://127.0.0.1/', { method: 'POST', headers: { 'idempotency-key': key }, body }));
}

test('a route emits under the same limit as an operation', async () => {
  const post = await route({ inputBytes: 1000 });
  expect((await post('a', '1000')).status).toBe(200);
  await expect(post('b', '1001')).rejects.toThrow('larger than 1000 bytes');
});

test('a key that is too long is told the lower of its two limits', async () => {
  const post = await route({ keyBytes: 20 });
  expect(await (await post('k'.repeat(21), '10')).text()).toContain('1 to 20 printable');
});
