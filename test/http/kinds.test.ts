import { idempotentHandler } from 'onceward/http';
import { expect, test } from 'vitest';
import { setUp, sqliteHarness } from '../support/databases.js';

test('a route that has become atomic does not repeat a request that its external self left in doubt', async () => {
  const { once, replica } = await setUp(sqliteHarness);
  const caller = () => 'ann';
  let runs = 0;
  const answering = (status) => () => new Response(`run ${++runs}`, { status });
  const before = idempotentHandler(once, { effects: 'external', whenUnknown: 'hold', caller }, answering(502));
  const after = idempotentHandler(replica(), { effects: 'atomic', caller }, answering(201));
  const pay = (body = 'pay') =>
    new Request('http://127.0.0.1/charges', { method: 'POST', headers: { 'Idempotency-Key': 'a' }, body });
  await before(pay());
  expect([(await after(pay())).status, (await after(pay('other'))).status, runs]).toEqual([503, 422, 1]);

  const [{ operation, key }] = (await once.admin.unknown.list()).items;
  await once.admin.unknown.resolve(operation, key, { done: false });
  expect(await (await after(pay())).text()).toBe('run 2');
});
