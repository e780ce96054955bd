import { expect, onTestFinished, test } from 'vitest';
import { createShop } from '../../examples/shop/shop.js';
import { useBrowser } from '../support/browser.js';
import { setUp, sqliteHarness } from '../support/databases.js';
import { listen } from '../support/frameworks/shared.js';
import { eventually, signal } from '../support/waiting.js';

const newPage = useBrowser();

/** `intercept` sees each payment first, and returns true if it has dealt with it. */
async function openShop(work, intercept = () => false) {
  const { once, count } = await setUp(sqliteHarness, 'single', { wait: '60s' });
  const shop = await createShop(once, work);
  const keys = [];
  const { url, close } = await listen((request, response) => {
    if (request.method === 'POST' && intercept(response, keys.push(request.headers['idempotency-key']))) return;
    shop(request, response);
  });
  onTestFinished(close);
  const page = await newPage();
  await page.goto(url);
  const paid = (id) => page.getByText(`Paid, with charge ${id}.`).waitFor();
  return { page, keys, paid, pay: page.getByRole('button', { name: 'Pay' }), charges: () => count('charges') };
}

test('a shopper who double-clicks Pay and reloads in mid-request is charged once', async () => {
  const finish = signal();
  const { page, keys, pay, paid, charges } = await openShop(() => finish);
  await pay.dblclick();
  await eventually(() => expect(keys).toHaveLength(2));
  await page.reload();
  await eventually(() => expect(keys).toHaveLength(3));
  finish.fire();
  await paid(1);
  expect([new Set(keys).size, await charges(), await page.getByRole('listitem').allTextContents()]).toEqual([
    1,
    1,
    ['Charge 1: €40.00'],
  ]);

  await page.getByRole('button', { name: 'Buy another' }).click();
  await pay.click();
  await paid(2);
  expect(await charges()).toBe(2);
});

test('the client retries a 503 and an answer that is cut off, under one key', async () => {
  function intercept(response, nth) {
    if (nth === 1) return response.writeHead(503).end();
    if (nth > 2) return false;
    const { write } = response;
    response.end = () => write.call(response, '{', () => response.socket.destroy());
    return false;
  }
  const { keys, pay, paid, charges } = await openShop(async () => {}, intercept);
  await pay.click();
  await paid(1);
  expect([keys.length, new Set(keys).size, await charges()]).toEqual([3, 1, 1]);
});
