import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { temporaryFolder } from '../support/databases.js';
import { FIRST_RUN, runExample, runPayments, SECOND_RUN } from '../support/example.js';

function start(content?) {
  const folder = temporaryFolder();
  if (content) writeFileSync(join(folder, 'own.jsonl'), content);
  return (...args) => runPayments({ SQLITE_PATH: join(folder, 'payments.db'), INIT_CWD: folder }, ...args);
}

test('the payments example applies each order once, and a second run applies nothing', async () => {
  const run = start();
  expect(await run()).toMatch(FIRST_RUN);
  expect(await run()).toMatch(SECOND_RUN);
});

test('CRLF, a byte order mark and blank lines change nothing', async () => {
  const sample = readFileSync('examples/payments/deliveries.jsonl', 'utf8');
  const run = start(`\uFEFF\r\n${sample.trim().replaceAll('\n', '\r\n \r\n')}`);
  expect(await run('own.jsonl')).toBe(await start()());
});

test('a broken line is parked without steering the terminal, and a missing file is named', async () => {
  const run = start('\u001b[2J\n{"orderId":9007199254740993,"account":7,"cents":100}\n');
  const output = await run('own.jsonl');
  expect(output).toMatch(/^applied 1\n[\s\S]*undecodable[\s\S]* 7 99\.00/);
  expect(output).not.toContain('\u001b');
  await expect(run('absent.jsonl')).rejects.toMatchObject({ code: 1, stderr: expect.stringContaining('absent.jsonl') });
});

test('the read-model example waits out its gap, and ends in order', async () => {
  const output = await runExample('read-model', {});
  const final = ' bolt: 85 units at revision 4 (+100 -30 -5 +20)\n nut: 40 units at revision 2 (+50 -10)\n';
  expect(output).toContain(' bolt: 100 units at revision 1 (+100)\n');
  expect(output).toContain(' gap: 2 events of bolt wait for revision 2\n');
  expect(output).toContain(`arrives:\n${final}Everything arrives again:\n${final}6 repeats were dropped.`);
});

test('the checkout example charges once through a time-out, and refunds what it cannot ship', async () => {
  const output = await runExample('checkout', {});
  expect(output).toContain('order-1: applied pay_1\norder-1: replayed pay_1\n');
  expect(output).toMatch(/order-2: no answer.*\norder-2: applied pay_2\n/);
  expect(output).toContain('order-3: rejected no_courier\norder-4: rejected card_declined\norder-5: rejected sold_out');
  expect(output).toContain('payments: 4000 4000 4000 -4000\nshipped: order-1 order-2\nlamps left: 1\n');
});
