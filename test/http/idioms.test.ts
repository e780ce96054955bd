import { createHash } from 'node:crypto';
import { once as next } from 'node:events';
import { writeFileSync } from 'node:fs';
import { connect } from 'node:http2';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import multipart from '@fastify/multipart';
import { Post, Put, RequestTimeoutException } from '@nestjs/common';
import { APP_INTERCEPTOR } from '@nestjs/core';
import { ExpressAdapter } from '@nestjs/platform-express';
import express5 from 'express';
import express4 from 'express4';
import Fastify from 'fastify';
import { Hono } from 'hono';
import multer from 'multer';
import { idempotency as forExpress } from 'onceward/express';
import { idempotency as forFastify } from 'onceward/fastify';
import { idempotency as forHono } from 'onceward/hono';
import { idempotentHandler } from 'onceward/http';
import { IdempotencyModule, Idempotent } from 'onceward/nestjs';
import { from, takeUntil } from 'rxjs';
import { describe, expect, onTestFinished, test } from 'vitest';
import { setUp, sqliteHarness, temporaryFolder } from '../support/databases.js';
import { decorate, startNest } from '../support/frameworks/nest-app.js';
import { listen } from '../support/frameworks/shared.js';
import { send } from '../support/http-client.js';
import { coded, signal } from '../support/waiting.js';

// What is particular to one framework. test/conformance/http.ts has the rest.

const options = { effects: 'atomic', caller: () => 'ann' };

async function serve(app) {
  const { url, close } = await listen(app);
  onTestFinished(close);
  return url;
}

function upload(content, key = 'k') {
  const body = new FormData();
  body.set('note', 'hello');
  body.set('file', new Blob([content]), 'a.bin');
  return { method: 'POST', headers: { 'Idempotency-Key': key }, body };
}

const gist = async (response) =>
  `${response.status} ${response.headers.has('idempotent-replayed')} ${response.ok ? await response.text() : ''}`;
const UPLOADED = ['200 false 300000', '200 true 300000', '422 false '];
async function uploadThrice(post) {
  const seen = [];
  for (const letter of 'aab') seen.push(await gist(await post(upload(letter.repeat(300_000)))));
  return seen;
}

test.each([
  [{ caller: () => 'ann' }, /effects must be 'atomic'/],
  [{ effects: 'atomic' }, /caller must be a function/],
  [{ effects: 'external', caller: () => 'ann' }, /whenUnknown must be/],
  [{ ...options, whenUnknown: 'hold' }, /but is 'whenUnknown'/],
  [{ ...options, methods: 'POST' }, /methods must be a list/],
  [undefined, /effects must be/],
])('%o is refused at start-up', async (given, message) => {
  const { once } = await setUp(sqliteHarness);
  for (const create of [forExpress, forFastify, forHono]) expect(() => create(once, given)).toThrow(message);
  expect(() => forExpress(given)).toThrow('createOnce()');
});

test('a request is stored as documented', async () => {
  const { once, outside } = await setUp(sqliteHarness);
  const route = idempotentHandler(
    once,
    options,
    () => new Response('hi', { status: 201, headers: { 'Set-Cookie': 'a=1' } }),
  );
  const headers = { 'Idempotency-Key': '"k"', 'Content-Type': 'application/json' };
  await route(new Request('http://127.0.0.1/pay?a', { method: 'POST', headers, body: '{"n":1}' }));
  const sha = (all) => createHash('sha256').update(all).digest('hex').slice(0, 32);
  expect(await outside('select id, fingerprint, cast(result as text) as result from onceward_records')).toEqual([
    {
      id: sha('4:shop13:onceward.http1:13:ann1:k'),
      fingerprint: sha('[s4:POSTs6:/pay?a[s5:value{s1:nn1;}]]'),
      result:
        'v[{"status":1,"headers":2,"body":4},201,{"content-type":3},"text/plain;charset=UTF-8",["Buffer",5],[6],"aGk="]',
    },
  ]);
});

test('what a template makes of a missing value is neither a caller nor a key', async () => {
  const { once } = await setUp(sqliteHarness);
  const post = (caller, key) =>
    idempotentHandler(
      once,
      { ...options, caller: () => caller },
      () => new Response(),
    )(new Request('http://127.0.0.1/', upload('a', key)));
  for (const caller of ['undefined', ['acme', 'undefined']])
    await expect(post(caller, 'k')).rejects.toMatchObject(coded('INVALID_KEY'));
  for (const key of ['undefined', 'null', '"undefined"'])
    expect(await (await post('ann', key)).json()).toMatchObject({ type: 'urn:onceward:key-malformed' });
});

describe.each([
  [4, express4],
  [5, express5],
])('Express %i', (_, express) => {
  const reportCode = (error, _request, response, _next) => response.status(500).send(error.code);

  test.each(['before', 'after, in memory', 'after, on disk'])(
    'an upload counts by its content, with the guard %s',
    async (place) => {
      const { once } = await setUp(sqliteHarness);
      const steps = [
        multer(place.endsWith('disk') ? { dest: temporaryFolder() } : {}).single('file'),
        forExpress(once, options),
      ];
      const url = await serve(
        express().post('/', place === 'before' ? steps.reverse() : steps, ({ file }, response) =>
          response.json(file.size),
        ),
      );
      expect(await uploadThrice((init) => fetch(url, init))).toEqual(UPLOADED);
    },
  );

  test('a route of its own is guarded for DELETE too, and a file is an answer like any other', async () => {
    const { once } = await setUp(sqliteHarness);
    const guard = forExpress(once, options);
    const file = join(temporaryFolder(), 'receipt.txt');
    writeFileSync(file, 'receipt');
    const url = await serve(
      express().use(
        '/a',
        express.Router().delete(
          '/pay',
          (...args) => guard(...args),
          (_, response) => response.sendFile(file),
        ),
      ),
    );
    const request = { method: 'DELETE', path: '/a/pay', body: null };
    expect([await send(url, request), await send(url, request)]).toMatchObject([
      { text: 'receipt' },
      { text: 'receipt', replayed: true },
    ]);
  });

  test.each(['before', 'after'])(
    'a body is not lost when its client goes during middleware %s the guard',
    async (place) => {
      const { once } = await setUp(sqliteHarness);
      const [arrived, passed] = [signal(), signal()];
      const bodies = [];
      async function untilGone(request, _, proceed) {
        if (!request.get('impatient')) return proceed();
        arrived.fire();
        await new Promise((resolve) => request.socket.on('close', resolve));
        proceed();
        setImmediate(passed.fire);
      }
      const steps = [untilGone, forExpress(once, options)];
      const app = express().use(place === 'before' ? steps : steps.reverse(), express.json());
      const url = await serve(app.use(({ body }, response) => response.json(bodies.push(body))));
      const first = send(url, { headers: { Impatient: 1 } });
      await arrived;
      first.hangUp();
      await passed;
      expect([await send(url), bodies]).toMatchObject([{ text: '1', replayed: place === 'after' }, [{ cents: 5 }]]);
    },
  );

  test.each([
    ['has begun its answer', (response) => response.write('half')],
    ['has set a 4xx', (response) => response.status(402)],
  ])('without any error handler, a throw leaves the outcome unknown though the handler %s', async (_, begin) => {
    const { once } = await setUp(sqliteHarness);
    const guard = forExpress(once, { ...options, effects: 'external', whenUnknown: 'hold' });
    const url = await serve(
      express().post('/pay', guard, (_, response) => {
        begin(response);
        throw new Error('the provider hung up');
      }),
    );
    // Express cuts the connection of an answer that has begun.
    await send(url).catch(() => {});
    expect([(await send(url)).problem, (await once.admin.unknown.list()).items]).toMatchObject([
      'outcome-unknown',
      [{ error: { name: 'NotKept' } }],
    ]);
  });

  test('a second guard is an error, unless the first skips that route', async () => {
    const { once } = await setUp(sqliteHarness);
    const app = express().use(forExpress(once, { ...options, skip: ({ path }) => path === '/mail' }));
    const external = forExpress(once, { ...options, effects: 'external', whenUnknown: 'hold' });
    const url = await serve(
      app.post(['/pay', '/mail'], external, (_, response) => response.send('sent')).use(reportCode),
    );
    expect([(await send(url)).text, (await send(url, { path: '/mail' })).text]).toEqual(['INVALID_OPTION', 'sent']);
  });

  test('raw bytes that a parser has kept count, and a body that is gone is an error', async () => {
    const { once } = await setUp(sqliteHarness);
    const keeping = express.json({ verify: (request, _, rawBody) => Object.assign(request, { rawBody }) });
    const app = express()
      .use('/pay', keeping)
      .use('/gone', express.json(), (request, _, proceed) => text(request).then(() => proceed()))
      .use(forExpress(once, options), (_, response) => response.send('paid'), reportCode);
    const url = await serve(app);
    await send(url, { body: '{"id":9007199254740992}' });
    expect([
      await send(url, { body: '{"id":9007199254740993}' }),
      await send(url, { path: '/gone', type: 'text/csv' }),
    ]).toMatchObject([{ status: 422 }, { text: 'INVALID_INPUT' }]);
  });
});

describe('Fastify', () => {
  function newApp(settings) {
    const app = Fastify({ forceCloseConnections: true, ...settings });
    onTestFinished(() => app.close());
    return app;
  }
  const inject = (app, url, method = 'POST', headers = {}) =>
    app.inject({ method, url, headers: { 'Idempotency-Key': url, ...headers }, payload: { a: 1 } });

  test('routes can override the options or opt out, and their own hooks run first, also for a replay', async () => {
    const { once } = await setUp(sqliteHarness);
    const app = newApp();
    await app.register(forFastify(once, { effects: 'external', whenUnknown: 'hold', caller: ({ user }) => user }));
    async function preHandler(request, reply) {
      request.user = 'ann';
      if (request.headers.banned) return reply.code(403).send();
    }
    const handler = (request) =>
      Object.keys(request.idempotency ?? {})
        .sort()
        .join();
    app.post('/plain', { preHandler }, handler);
    app.put('/own', { preHandler, config: { idempotency: { effects: 'atomic' } } }, handler);
    app.post('/out', { config: { idempotency: false } }, handler);
    const answers = [await inject(app, '/plain'), await inject(app, '/own', 'PUT'), await inject(app, '/out')];
    expect(answers.map(({ body }) => body)).toEqual(['fence,idempotencyKey,noEffect,signal', 'emit,tx', '']);
    expect([
      await inject(app, '/plain'),
      await inject(app, '/plain', 'POST', { banned: 1 }),
      await inject(app, '/none'),
    ]).toMatchObject([{ headers: { 'idempotent-replayed': 'true' } }, { statusCode: 403 }, { statusCode: 404 }]);
  });

  test('with `global: false` only routes that ask are guarded; one that the plugin missed fails loudly', async () => {
    const { once } = await setUp(sqliteHarness);
    const app = newApp();
    const asking = { config: { idempotency: { effects: 'atomic' } } };
    app.post('/early', asking, () => 'unguarded');
    await app.register(forFastify(once, { global: false, caller: () => 'ann' }));
    app
      .post('/asks', asking, ({ idempotency }) => typeof idempotency?.tx)
      .post('/other', ({ idempotency }) => typeof idempotency?.tx);
    expect([(await inject(app, '/asks')).body, (await inject(app, '/other')).body]).toEqual(['object', 'undefined']);
    expect((await inject(app, '/early')).json()).toMatchObject({ code: 'INVALID_OPTION' });
  });

  test('a handler can read an upload as a stream', async () => {
    const { once } = await setUp(sqliteHarness);
    const app = newApp();
    await app.register(multipart).register(forFastify(once, options));
    app.post('/', async (request) => (await (await request.file()).toBuffer()).length);
    const url = await app.listen({ host: '127.0.0.1', port: 0 });
    expect(await uploadThrice((init) => fetch(url, init))).toEqual(UPLOADED);
  });

  test('HTTP/2', async () => {
    const { once } = await setUp(sqliteHarness);
    const app = newApp({ http2: true });
    await app.register(forFastify(once, options));
    const session = connect(await app.post('/', ({ body }) => body).listen({ host: '127.0.0.1', port: 0 }));
    onTestFinished(() => session.close());
    const seen = [];
    for (const body of ['[1]', '[ 1 ]', '[2]']) {
      const stream = session
        .request({ ':method': 'POST', 'idempotency-key': 'k', 'content-type': 'application/json' })
        .end(body);
      const [[headers], answer] = await Promise.all([next(stream, 'response'), text(stream)]);
      seen.push([headers[':status'], headers['idempotent-replayed'], answer]);
    }
    expect(seen).toEqual([
      [200, undefined, '[1]'],
      [200, 'true', '[1]'],
      [422, undefined, expect.any(String)],
    ]);
  });
});

test.each([false, true])(
  'Hono: a route of its own is guarded for PUT; a form counts by its content; parser first: %s',
  async (isParserFirst) => {
    const { once } = await setUp(sqliteHarness);
    const parser = (c, proceed) => (isParserFirst ? c.req.formData().then(proceed) : proceed());
    const app = new Hono().put('/', parser, forHono(once, options), async (c) =>
      c.json((await c.req.parseBody()).file.size),
    );
    expect(await uploadThrice((init) => app.request('/', { ...init, method: 'PUT' }))).toEqual(UPLOADED);
  },
);

test('a wrapped handler gets its own request and arguments, and is told when it is not guarded', async () => {
  const { once } = await setUp(sqliteHarness);
  const route = idempotentHandler(once, options, (request, { tx }, { params }) =>
    Response.json([request.extra, params, tx.inTransaction]),
  );
  const request = Object.assign(new Request('http://127.0.0.1/', upload('a')), { extra: 1 });
  expect(await (await route(request, { params: 2 })).json()).toEqual([1, 2, true]);
  await expect(route(new Request('http://127.0.0.1/', { method: 'PUT' }), {})).rejects.toMatchObject(
    coded('INVALID_OPTION'),
  );
});

test('NestJS: with `global: false` the decorator picks the routes, and the options can be injected', async () => {
  const { once } = await setUp(sqliteHarness);
  let runs = 0;
  class Shop {
    asks() {
      return ++runs;
    }
    other() {
      return ++runs;
    }
  }
  decorate(Shop, 'asks', [Put('asks'), Idempotent({ effects: 'atomic' })]);
  decorate(Shop, 'other', [Post('other')]);
  const provided = { module: class {}, providers: [{ provide: 'once', useValue: once }], exports: ['once'] };
  const useFactory = async (injected) => ({ once: injected, global: false, caller: () => 'ann' });
  const imported = IdempotencyModule.forRootAsync({ imports: [provided], inject: ['once'], useFactory });
  const { url, close } = await startNest(new ExpressAdapter(), Shop, imported);
  onTestFinished(close);
  const seen = [];
  for (const path of ['/asks', '/asks', '/other', '/other'])
    seen.push((await send(url, { path, method: path === '/asks' ? 'PUT' : 'POST' })).text);
  expect(seen).toEqual(['1', '1', '2', '3']);
});

test.each([
  new Response(null, { status: 303, headers: { Location: '/thanks;1' } }),
  Object.assign(new Error('NEXT_REDIRECT'), { digest: 'NEXT_REDIRECT;replace;/thanks;1;303;' }),
  { status: 303, location: '/thanks;1' },
])('a redirect that a wrapped handler throws commits, and is replayed: %#', async (thrown) => {
  const { once, book, ledger } = await setUp(sqliteHarness);
  const route = idempotentHandler(once, options, (_, { tx }) => book(tx, 'paid').then(() => Promise.reject(thrown)));
  for (const replayed of [null, 'true']) {
    const { status, headers } = await route(new Request('http://127.0.0.1/', upload('a')));
    expect([status, headers.get('location'), headers.get('idempotent-replayed')]).toEqual([303, '/thanks;1', replayed]);
  }
  expect(await ledger()).toEqual(['paid']);
});

describe('NestJS', () => {
  /** The controller is external, and its method says something else. */
  async function startMailer(imported, mail, prepare) {
    class Mailer {
      mail() {
        return mail();
      }
    }
    decorate(Mailer, 'mail', [Post('pay'), Idempotent({ keep: '90d' })]);
    Idempotent({ effects: 'external', whenUnknown: 'hold' })(Mailer);
    const { url, close } = await startNest(new ExpressAdapter(), Mailer, imported, prepare);
    onTestFinished(close);
    return url;
  }

  test('a method’s options go on top of its controller’s', async () => {
    const { once } = await setUp(sqliteHarness);
    const url = await startMailer(IdempotencyModule.forRoot({ once, ...options }), () => Promise.reject(new Error()));
    expect([(await send(url)).status, (await send(url)).problem]).toEqual([500, 'outcome-unknown']);
  });

  test('without the module, a route that asks to be guarded does not run', async () => {
    const runs = [];
    const url = await startMailer({ module: class {} }, () => runs.push(1));
    expect([(await send(url)).status, runs]).toEqual([500, []]);
  });

  test('a time-out further out is not kept as the answer to a call that goes on', async () => {
    const { once } = await setUp(sqliteHarness);
    const started = signal();
    const giveUp = from(started.then(() => Promise.reject(new RequestTimeoutException())));
    const useValue = { intercept: (_, inner) => inner.handle().pipe(takeUntil(giveUp)) };
    const imports = [IdempotencyModule.forRoot({ once, ...options })];
    const imported = { module: class {}, imports, providers: [{ provide: APP_INTERCEPTOR, useValue }] };
    const url = await startMailer(imported, () => new Promise(() => started.fire()));
    expect([(await send(url)).status, (await once.admin.unknown.list()).items.length]).toEqual([408, 1]);
  });
});
