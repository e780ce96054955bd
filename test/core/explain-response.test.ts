import { join } from 'node:path';
import { createOnce } from 'onceward';
import { idempotentHandler } from 'onceward/http';
import { sqliteStore } from 'onceward/sqlite';
import { expect, test } from 'vitest';
import { commandFor } from '../support/command.js';
import { temporaryFolder } from '../support/databases.js';

test.each([
  [201, '{"id":"charge-1"}', `body: '{"id":"charge-1"}'`],
  [402, 'declined\u001b', "body: 'declined\\x1B'"],
  [200, new Uint8Array([0xff]), 'body: <Buffer ff>'],
])('explain shows the body of a kept %i as text, if it is text', async (status, body, shown) => {
  const url = join(temporaryFolder(), 'test.db');
  const once = createOnce({ name: 'shop', store: sqliteStore(url) });
  await once.migrate();
  const post = idempotentHandler(once, { effects: 'atomic', caller: () => 'u' }, () => new Response(body, { status }));
  await post(new Request('http://127.0.0.1/', { method: 'POST', headers: { 'idempotency-key': 'k' } }));
  await once.close();
  expect((await commandFor({ url })('explain', 'onceward.http', '1', 'u', 'k')).out).toContain(shown);
});
