import { AsyncLocalStorage } from 'node:async_hooks';
import { expect, test } from 'vitest';
import { headerOf } from '../support/frameworks/shared.js';
import { open } from '../support/http-client.js';
import { eventually, range, signal } from '../support/waiting.js';
import { startApp } from '../support/web-app.js';

const form = (boundary, content) => ({
  type: `multipart/form-data; boundary=${boundary}`,
  body: `--${boundary}\r\nContent-Disposition: form-data; name="f"; filename="a"\r\n\r\n${content}\r\n--${boundary}--\r\n`,
});

export function requestsSuite(framework, mode) {
  const start = (options) => startApp(framework, mode, options);

  test('a missing or malformed key gets 400; quoted and bare keys are one', async () => {
    const { send, runs } = await start();
    expect(await send({ key: null })).toMatchObject({ status: 400, problem: 'key-missing' });
    for (const key of ['', '""', '"open', 'a, b', ['a', 'a'], 'k'.repeat(256), 'caf\xe9', '"a" "b"']) {
      expect([key, await send({ key })]).toMatchObject([key, { status: 400, problem: 'key-malformed' }]);
    }
    expect(runs).toEqual([]);
    for (const [bare, quoted] of [
      ['7', '"7"'],
      ['a\\b c', '"a\\\\b c";v=1'],
      ['k'.repeat(255), `"${'k'.repeat(255)}"`],
    ]) {
      expect([(await send({ key: bare })).replayed, (await send({ key: quoted })).replayed]).toEqual([false, true]);
    }
  });

  test('POST and PATCH are guarded, and other methods are left alone', async () => {
    const { send } = await start();
    expect((await send({ method: 'PATCH', key: null })).status).toBe(400);
    for (const method of ['GET', 'PUT', 'DELETE']) {
      expect(await send({ method, path: '/unguarded', key: null, body: null })).toMatchObject({
        status: 200,
        text: 'free',
      });
    }
  });

  test('callers are kept apart, and a request without one does not run', async () => {
    const { send, runs } = await start({ options: { caller: (request) => headerOf(request, 'x-user')?.split('/') } });
    const users = ['ann', 'bob', 'ann/k'];
    for (const replayed of [false, true]) {
      for (const [index, user] of users.entries())
        expect(await send({ user })).toMatchObject({ replayed, text: `{"number":${index + 1}}` });
    }
    expect([(await send({ user: null })).status, runs.length]).toEqual([500, 3]);
  });

  test('the same key with another method, path, query or body gets 422', async () => {
    const { send, effects } = await start();
    await send();
    for (const other of [
      { method: 'PATCH' },
      { path: '/ship' },
      { path: '/pay?a=1' },
      { body: '{"cents":6}' },
      { body: null },
    ]) {
      expect([other, await send(other)]).toMatchObject([other, { status: 422, problem: 'key-reused' }]);
    }
    expect([(await send()).replayed, await effects()]).toEqual([true, 1]);
  });

  test.each(framework.capabilities.parserFirst ? [false, true] : [false])(
    'what counts as the same body; parser first: %s',
    async (isParserFirst) => {
      const { send, runs } = await start({ isParserFirst });
      const big = 'x'.repeat(90_000);
      const octets = (body) => ({ type: 'application/octet-stream', body: Buffer.from(body) });
      const cases = [
        [
          { body: `{"a":1,"b":[{"c":"é${big}"}]}` },
          { body: `\n{ "b": [{"c": "\\u00e9${big}"}],\r\n "a": 1.0 }` },
          { body: '{"a":1}' },
        ],
        [form('one', big), form('another', big), form('one', `${big}y`)],
        [octets([255, 0]), octets([255, 0]), octets([254, 0])],
        [{ body: null }, { body: null }, { body: '[]' }],
      ];
      // Express's parser keeps no bytes.
      if (!isParserFirst) cases.push(['2', '2 ', '3'].map((digit) => ({ body: `{"id":900719925474099${digit}}` })));
      for (const [key, requests] of cases.entries()) {
        const seen = [];
        for (const request of requests) seen.push(await send({ key, ...request }));
        expect([key, seen]).toMatchObject([
          key,
          [{ status: 201, replayed: false }, { replayed: true }, { status: 422 }],
        ]);
      }
      expect(runs[0].body).toEqual({ a: 1, b: [{ c: `é${big}` }] });
    },
  );

  test('a slow upload holds nothing, and one that is cut off does not run', async () => {
    const { origin, send, runs } = await start();
    const [slow, cut] = ['slow', 'cut'].map((key) => open(origin, { key }));
    for (const { outgoing } of [slow, cut]) await new Promise((resolve) => outgoing.write('{"cents":', resolve));
    // SQLite has one connection, which a transaction would keep.
    expect((await send({ key: 'slow', body: '{"cents":7}' })).status).toBe(201);
    cut.outgoing.destroy();
    slow.outgoing.end('7}');
    expect([(await slow.answer).replayed, (await send({ key: 'cut' })).replayed, runs.length]).toEqual([
      true,
      false,
      2,
    ]);
  });

  test('a body past the limit gets 413, whether or not it is announced', async () => {
    const { origin, send, runs } = await start({ onceOptions: { limits: { inputBytes: 1000, inputDepth: 5 } } });
    const type = 'application/octet-stream';
    const [announced, chunked] = [open(origin, { type, headers: { 'Content-Length': 5000 } }), open(origin, { type })];
    announced.outgoing.write('x');
    chunked.outgoing.write('x'.repeat(1001));
    for (const answer of [announced.answer, chunked.answer, send({ body: '[[[[[[]]]]]]' })]) {
      expect(await answer).toMatchObject({ status: 413, problem: 'request-too-large' });
    }
    expect([runs.length, (await send({ type, body: 'x'.repeat(1000) })).status]).toEqual([0, 201]);
  });

  test('with `required: false` a keyless request runs each time; `key` can come from elsewhere', async () => {
    const key = (request) => headerOf(request, 'webhook-id');
    const respond = (_, { body }) => ({ status: body.status ?? 200, text: 'done' });
    const { send, effects } = await start({ options: { required: false, key, fingerprint: false }, respond });
    for (const body of ['{}', '{}', '{"status":404}'])
      expect(await send({ body })).toMatchObject({ text: 'done', replayed: false });
    expect(await effects()).toBe(mode === 'atomic' ? 2 : 3);
    const headers = { 'Webhook-Id': 'msg_1' };
    expect([(await send({ headers })).replayed, (await send({ headers, key: 'other', body: '{}' })).replayed]).toEqual([
      false,
      true,
    ]);
  });

  test('a copy waits for the first, and gets 409 if that takes longer than `wait`', async () => {
    const finish = signal();
    const { send, runs } = await start({ options: { wait: '50ms' }, respond: () => finish });
    const first = send();
    await eventually(() => expect(runs).toHaveLength(1));
    expect(await send()).toMatchObject({ status: 409, problem: 'in-progress', headers: { 'retry-after': '1' } });
    finish.fire({ text: 'paid' });
    expect([await first, await send()]).toMatchObject([{ text: 'paid' }, { text: 'paid', replayed: true }]);
  });

  test('each handler runs in its own request’s asynchronous context', async () => {
    const storage = new AsyncLocalStorage();
    function caller(request) {
      storage.enterWith(headerOf(request, 'x-user'));
      return storage.getStore();
    }
    const { send } = await start({ options: { caller }, respond: () => ({ text: storage.getStore() }) });
    const users = range(20).map((n) => `user${n}`);
    expect(await Promise.all(users.map(async (user) => (await send({ user })).text))).toEqual(users);
  });
}
