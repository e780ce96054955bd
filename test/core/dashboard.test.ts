import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { getRequestListener } from '@hono/node-server';
import express from 'express';
import fastify from 'fastify';
import { Hono } from 'hono';
import { dashboard, webDashboard } from 'onceward/dashboard';
import { describe, expect, onTestFinished, test } from 'vitest';
import { commandFor } from '../support/command.js';
import { sqliteHarness } from '../support/databases.js';
import { headerOf, listen } from '../support/frameworks/shared.js';
import { timesOut } from '../support/runs.js';
import { setUpTrouble } from '../support/trouble.js';
import { coded, eventually } from '../support/waiting.js';

const MOUNTS = {
  'node:http': (once, options) => dashboard(once, options),
  express: (once, options) =>
    express().use(express.json(), express.urlencoded(), express.text()).use('/ops', dashboard(once, options)),
  hono(once, options) {
    const pages = webDashboard(once, options);
    return getRequestListener(new Hono().all('/ops', (c) => pages(c.req.raw)).fetch, { overrideGlobalObjects: false });
  },
  async fastify(once, options) {
    const pages = dashboard(once, options);
    const app = fastify().all('/ops', (incoming, reply) => pages(incoming.raw, reply.hijack().raw));
    await app.ready();
    return app.server;
  },
};

// Not fetch, which will not set the headers that a browser does.
const send = (url, method = 'GET', headers = {}) =>
  new Promise((resolve, reject) => {
    request(url, { method, headers: { 'content-type': 'text/plain', ...headers } }, async (response) =>
      resolve({ status: response.statusCode, headers: response.headers, body: await text(response) }),
    )
      .on('error', reject)
      .end();
  });

/** The query that the answer to the dashboard's question is posted to. */
async function agreeTo(once, action) {
  const question = await webDashboard(once, { authorize: () => true })(
    new Request(`http://127.0.0.1/?page=confirm&${action}`),
  );
  return /action="([^"]*)/.exec(await question.text())[1].replaceAll('&#38;', '&');
}

/** Resolves with the status. */
async function post(once, query) {
  const init = { method: 'POST', headers: { origin: 'http://127.0.0.1' } };
  return (await webDashboard(once, { authorize: () => true })(new Request(`http://127.0.0.1/${query}`, init))).status;
}

describe.each(Object.entries(MOUNTS))('mounted in %s', (_, mount) => {
  async function start(authorize) {
    const context = await setUpTrouble(sqliteHarness);
    const { url, close } = await listen(await mount(context.once, { authorize }));
    onTestFinished(close);
    return {
      ...context,
      origin: url,
      url: `${url}/ops`,
      discarding: `${url}/ops${await agreeTo(context.once, `do=parked-discard&id=${context.ids[3]}`)}`,
    };
  }

  test('only a plain yes from authorize lets anybody see or act', async () => {
    const answers = { admin: () => true, viewer: (action) => action === undefined, truthy: () => ({}), nobody() {} };
    const { url, discarding, parked } = await start(async (incoming, { action }) =>
      answers[headerOf(incoming, 'x-role')](action),
    );
    const statuses = async (role) => [
      (await send(url, 'GET', { 'x-role': role })).status,
      (await send(discarding, 'POST', { 'x-role': role, 'sec-fetch-site': 'same-origin' })).status,
      (await parked()).length,
    ];
    expect(await statuses('nobody')).toEqual([403, 403, 4]);
    expect(await statuses('truthy')).toEqual([403, 403, 4]);
    expect(await statuses('viewer')).toEqual([200, 403, 4]);
    expect(await statuses('admin')).toEqual([200, 303, 3]);
  });

  test('no GET acts, and no POST from elsewhere', async () => {
    const { origin, discarding, parked } = await start(() => true);
    expect((await send(discarding)).headers['content-security-policy']).toMatch(
      /default-src 'none'.*frame-ancestors 'none'/,
    );
    for (const headers of [
      {},
      { origin: 'null' },
      { origin: 'http://127.0.0.1:1' },
      { origin, 'sec-fetch-site': 'same-site' },
      { 'sec-fetch-site': 'cross-site' },
    ])
      expect((await send(discarding, 'POST', headers)).status).toBe(403);
    expect(await parked()).toHaveLength(4);
    expect([(await send(discarding, 'POST', { origin })).status, (await parked()).length]).toEqual([303, 3]);
  });
});

test('it cannot be mounted without authorize, and one that throws lets nobody in', async () => {
  const { once } = await setUpTrouble(sqliteHarness);
  for (const mount of [dashboard, webDashboard])
    expect(() => mount(once)).toThrow(expect.objectContaining(coded('INVALID_OPTION')));
  const app = express()
    .use(dashboard(once, { authorize: () => Promise.reject(new Error('no session')) }))
    .use((error, _request, response, _next) => response.status(500).send(error.message));
  const { url, close } = await listen(app);
  onTestFinished(close);
  expect(await send(url)).toMatchObject({ status: 500, body: 'no session' });
});

test('a wrong address, and a store that cannot be used, each get a page that says so', async () => {
  const { once, script } = await setUpTrouble(sqliteHarness);
  const pages = webDashboard(once, { authorize: () => true });
  async function get(query) {
    const response = await pages(new Request(`http://127.0.0.1/?${query}`));
    return [response.status, /role="alert">([^<]*)/.exec(await response.text())?.[1]];
  }
  for (const [query, status, said] of [
    ['page=constructor', 404, 'no such page'],
    ['page=confirm&do=toString', 404, 'no such action'],
    ['page=parked-message&id=999', 404, 'no message 999'],
    ['page=parked&reason=x', 400, 'reason must be'],
    ['page=parked&after=x', 400, 'after must be'],
    ['page=key&operation=book&key=[', 400, 'JSON array'],
    ['period=year', 400, 'period must be'],
  ])
    expect(await get(query)).toEqual([status, expect.stringContaining(said)]);
  await script('drop table onceward_parked; drop table onceward_migrations');
  expect((await get(''))[0]).toBe(503);
  expect(await get('page=doctor')).toEqual([200, undefined]);
});

test('"all matching" takes no message that was not agreed to', async () => {
  const { once, box, parked, broken, ids, ledger } = await setUpTrouble(sqliteHarness);
  const undecodable = await agreeTo(once, 'do=parked-discard&all=yes&reason=undecodable');
  await box.send('later');
  expect([await post(once, undecodable), (await parked()).map(({ bytes }) => bytes)]).toEqual([303, [11, 11, 11, 5]]);

  broken.add('a2').add('b1');
  await box.send({ id: 'b1' });
  const failed = await agreeTo(once, 'do=parked-discard&all=yes&reason=failed');
  broken.delete('a1');
  await once.admin.parked.retry(ids[0]);
  await eventually(async () => expect((await parked())[0]).toMatchObject({ key: ['a2'], reason: 'failed' }));
  expect([await post(once, failed), (await parked()).length, await ledger()]).toEqual([409, 4, ['paid', 'a1']]);
});

test('an answer that is sent again does not act on what the key has become since', async () => {
  const { once, op } = await setUpTrouble(sqliteHarness);
  const ship = once.external('ship', { key: (id) => id, whenUnknown: 'hold', call: timesOut });
  for (const [action, call, state] of [
    ['do=not-done&operation=ship&part=7', () => ship.attempt(7), 'unknown'],
    ['do=forget&operation=book&part=7', () => op.attempt({ id: 7 }), 'applied'],
  ]) {
    await call();
    const agreed = await agreeTo(once, action);
    expect(await post(once, agreed)).toBe(303);
    await call();
    const operation = new URLSearchParams(action).get('operation');
    expect([await post(once, agreed), (await once.admin.explain(operation, 7)).state]).toEqual([409, state]);
  }
});

test.each([
  ['part=a&part=b', ['a', 'b'], 'b'],
  ['key=[9007199254740993]', 9007199254740993n, '9007199254740992'],
])('an action on %s takes that key, and no other', async (query, meant, other) => {
  const { once } = await setUpTrouble(sqliteHarness);
  const op = once.atomic('note', { key: (key) => key, handle() {} });
  for (const key of [meant, other]) await op(key);
  await post(once, await agreeTo(once, `do=forget&operation=note&${query}`));
  expect([await op.attempt(meant), await op.attempt(other)]).toMatchObject([
    { status: 'applied' },
    { status: 'replayed' },
  ]);
});

test('standalone it is on loopback, needs its token, and ends on a signal', async () => {
  const onceward = commandFor((await setUpTrouble(sqliteHarness)).address);
  const { until, child, ended } = onceward.launch('dashboard', '--port', '0');
  const url = new URL(await until(/http:\S+/));
  const statuses = [url, url.origin, url.href.slice(0, -2), `${url.origin}/?page=parked`].map(
    async (each) => (await send(each)).status,
  );
  expect([url.hostname, ...(await Promise.all(statuses))]).toEqual(['127.0.0.1', 200, 403, 403, 403]);
  expect(await onceward('dashboard', '--port', url.port)).toMatchObject({
    code: 2,
    err: expect.stringContaining('is taken'),
  });
  child.kill('SIGINT');
  expect((await ended).code).toBe(0);
});
