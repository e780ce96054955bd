import { expect, onTestFinished, test } from 'vitest';
import { useBrowser } from '../support/browser.js';
import { commandFor } from '../support/command.js';
import { sqliteHarness } from '../support/databases.js';
import { listen } from '../support/frameworks/shared.js';
import { HOSTILE, setUpTrouble } from '../support/trouble.js';
import { eventually } from '../support/waiting.js';

const newPage = useBrowser();

/** The command's own dashboard, in a process apart from the consumer. */
async function open(error, options) {
  const context = await setUpTrouble(sqliteHarness, error);
  const server = commandFor(context.address).launch('dashboard', '--port', '0');
  const url = await server.until(/http:\S+/);
  const page = await newPage(options);
  const complaints = [];
  page
    .on('console', (message) => complaints.push(message.text()))
    .on('pageerror', (thrown) => complaints.push(thrown.message));
  page.on('request', (request) => request.url().startsWith(url) || complaints.push(request.url()));
  await page.goto(url);
  const click = (name) => page.getByRole('link', { name }).or(page.getByRole('button', { name })).first().click();
  return { ...context, server, url, page, complaints, click, sees: (text) => page.getByText(text).first().waitFor() };
}

test('a parked message is retried from the page, and a running consumer applies it once', async () => {
  const { page, click, sees, ids, broken, ledger, parked, complaints } = await open();
  await page.getByRole('img', { name: 'book: 1 applied, 1 replayed, 1 rejected, 1 failed' }).waitFor();
  await click('Parked messages');
  await click(`#${ids[0]}`);
  await sees('ledger is closed');
  await sees('{"id":"a1"}');
  broken.clear();
  await click('Retry');
  await sees('Done.');
  await eventually(async () => expect(await parked()).toHaveLength(1));
  expect(await ledger()).toEqual(['paid', 'a1', 'a2', 'a3']);
  expect(complaints).toEqual([]);
});

test('by keyboard alone, a key is found and its unknown outcome resolved', async () => {
  const { page, sees, charge, charges } = await open();
  const { keyboard } = page;
  async function tabTo(control) {
    await control.waitFor();
    for (let presses = 0; !(await control.evaluate((element) => element === document.activeElement)); presses++) {
      expect(presses).toBeLessThan(40);
      await keyboard.press('Tab');
    }
  }
  await keyboard.press('/');
  await page.locator('input[name=operation]:focus').waitFor();
  await keyboard.type('charge');
  await tabTo(page.getByLabel('Key', { exact: true }));
  await keyboard.type('doubt\n');
  await tabTo(page.getByLabel('What the call returned'));
  await keyboard.type('"receipt 7"\n');
  await sees('its effect is lost');
  await tabTo(page.getByRole('button', { name: 'Yes, resolve' }));
  await keyboard.press('Enter');
  await sees('Applied.');
  expect([await charge({ id: 'doubt' }), charges]).toEqual(['receipt 7', ['doubt']]);
});

test('without scripts, chosen messages are discarded after a warning', async () => {
  const { page, click, sees, ids, parked } = await open(undefined, { javaScriptEnabled: false });
  await click('Parked messages');
  for (const id of ids.slice(2)) await page.getByLabel(`Choose message ${id}`).check();
  await click('Discard chosen');
  await sees('gone for good');
  expect(await parked()).toHaveLength(4);
  await click('Yes, discard');
  await sees('Done for 2.');
  expect((await parked()).map(({ id }) => id)).toEqual(ids.slice(0, 2));
});

test('stored text stays text on every page, and nothing is loaded from elsewhere', async () => {
  const { page, url, once, box, broken, parked, complaints, click, sees, define } = await open(HOSTILE);
  const markup = '"><img src=x>';
  broken.add(HOSTILE);
  await box.send({ id: HOSTILE }, { id: HOSTILE, topic: HOSTILE, headers: { [HOSTILE]: HOSTILE } });
  await once.publish(markup, HOSTILE, { key: 1, orderBy: HOSTILE });
  const call = () => Promise.reject(new Error(HOSTILE));
  await once.external(markup, { key: (id) => id, whenUnknown: 'hold', call }).attempt(`${HOSTILE}\n`);
  await define({}, once, 'other')({ id: 1 });
  await eventually(async () => expect((await once.admin.status()).operations).toHaveLength(5));
  const key = new URLSearchParams({ operation: 'book', key: JSON.stringify([HOSTILE]) });
  const pages = [
    'overview',
    'parked',
    `parked-message&id=${(await parked()).at(-1).id}`,
    'outbox',
    'outbox-message&id=1',
    `key&${key}`,
    `confirm&do=forget&${key}`,
    'runs',
    'unknown',
  ];
  for (const name of pages) {
    await page.goto(`${url}?page=${name}`);
    expect([await page.locator('main').innerText(), await page.locator('main img').count()], name).toEqual([
      expect.stringContaining('<img src=x'),
      0,
    ]);
  }
  // Such a key also comes back from a form unchanged.
  await page.getByRole('row', { name: markup }).getByRole('link', { name: 'Resolve' }).click();
  await click('It happened');
  await click('Yes, resolve');
  await sees('Applied.');
  expect(complaints).toEqual([]);
});

test('a form on another site cannot act, even with the secret address', async () => {
  const { page, url, ids, parked, sees } = await open();
  const form = `<form method="post" action="${url}?do=parked-discard&id=${ids[3]}"><button>Win a prize</button></form>`;
  const other = await listen((_, response) => response.writeHead(200, { 'content-type': 'text/html' }).end(form));
  onTestFinished(other.close);
  await page.goto(other.url);
  await page.getByRole('button').click();
  await sees('must come from');
  expect(await parked()).toHaveLength(4);
});

test('it follows the system’s theme, remembers a choice, refreshes itself, and says when it cannot', async () => {
  const { page, click, box, server, sees } = await open(undefined, { colorScheme: 'dark' });
  const isDark = () =>
    page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)[0]) < 128);
  expect(await isDark()).toBe(true);
  await click('Light or dark');
  await page.clock.install();
  await page.reload();
  expect(await isDark()).toBe(false);

  await page.getByRole('link', { name: 'Week' }).focus();
  await box.send('no JSON either');
  await page.clock.runFor(10_000);
  await page.getByRole('link', { name: 'Parked messages 3', exact: true }).waitFor();
  expect(await page.locator(':focus').innerText()).toBe('Week');
  server.child.kill();
  await server.ended;
  await page.clock.runFor(10_000);
  await sees('Cannot refresh');
});
