import { NoEffect, Rejection } from 'onceward';
import { expect, onTestFinished, test } from 'vitest';
import { startProxy } from '../servers/proxy.js';
import { testIf } from '../support/capabilities.js';
import { pgHarness } from '../support/databases.js';
import { inTurn } from '../support/runs.js';
import { server } from '../support/servers.js';
import { signal } from '../support/waiting.js';
import { startApp } from '../support/web-app.js';

const throwing = (fields) => () => Promise.reject(Object.assign(new Error('bug'), fields));
const paid = () => ({ text: 'paid' });

async function* breaking() {
  yield 'half';
  await new Promise(setImmediate);
  throw new Error('the source broke');
}

export function failuresSuite(framework, mode) {
  const start = (options) => startApp(framework, mode, options);
  const { errorHandler } = framework.capabilities;
  const byPath = (behaviours) => (context, request) => behaviours[request.path.slice(1)](context, request);
  const twice = async (send, name) => [
    await send({ path: `/${name}`, key: name }),
    await send({ path: `/${name}`, key: name }),
  ];

  /** Each with the status that its client sees. */
  const faults = {
    answers500: [() => ({ status: 502, text: 'no' }), 502],
    throws: [throwing(), 500],
    // As from an operation that the handler has called. Neither says anything about the request as a whole.
    rejects: [() => Promise.reject(new Rejection('insufficient_funds')), 500],
    misses: [() => Promise.reject(new NoEffect()), 500],
    ...(errorHandler && { hidden: [throwing({ answerWith: 200 }), 200], blamed: [throwing({ answerWith: 400 }), 400] }),
  };
  const faultsThen = (next) =>
    byPath(Object.fromEntries(Object.entries(faults).map(([name, [fault]]) => [name, inTurn(fault, next)])));

  test('the store is unreachable: 503, and the handler does not run', async () => {
    const proxy = await startProxy(server('postgres').url);
    onTestFinished(proxy.close);
    const { send, runs } = await start({ harness: pgHarness({ via: proxy.url }) });
    proxy.set('down');
    // The first may find its connection cut in the middle of a claim.
    expect([await send({ key: 'a' }), await send()]).toMatchObject([
      { status: 503 },
      { status: 503, problem: 'unavailable' },
    ]);
    expect(runs).toEqual([]);
    proxy.set('up');
    expect((await send()).status).toBe(201);
  });

  test('an answer whose stream breaks is not kept', async () => {
    const { send, effects } = await start({ respond: inTurn(() => ({ chunks: breaking() }), paid) });
    await send().catch(() => {});
    const expected = mode === 'atomic' ? { text: 'paid', replayed: false } : { problem: 'outcome-unknown' };
    expect([await send(), await effects()]).toMatchObject([expected, 1]);
  });

  testIf(errorHandler)('an error that carries its 4xx is an answer like any other', async () => {
    const { send } = await start({ respond: throwing({ status: 404, statusCode: 404 }) });
    expect(await twice(send, 'a')).toMatchObject([{ status: 404 }, { status: 404, replayed: true }]);
  });

  if (mode === 'atomic') {
    test('4xx undoes the writes and is kept, except those that free the key', async () => {
      const { send, effects, runs } = await start({
        respond: (_, { path }) => ({ status: Number(path.slice(1)), text: 'no' }),
      });
      for (const status of [400, 404, 422, 401, 403, 408, 409, 425, 429]) {
        const replayed = [400, 404, 422].includes(status);
        expect(await twice(send, status)).toMatchObject([
          { status, text: 'no' },
          { status, text: 'no', replayed },
        ]);
      }
      expect([await effects(), runs.length]).toEqual([0, 15]);
    });

    test('5xx or a throw rolls back and frees the key, whatever an error handler answers', async () => {
      const { send, effects } = await start({ respond: faultsThen(paid) });
      for (const [name, [, status]] of Object.entries(faults)) {
        expect([name, await twice(send, name)]).toMatchObject([name, [{ status }, { text: 'paid', replayed: false }]]);
      }
      expect(await effects()).toBe(Object.keys(faults).length);
    });

    test('an answer is never sent for a transaction that did not commit', async () => {
      const [wake, woken] = [signal(), signal()];
      const answer = { headers: { 'Set-Cookie': 'paid=1', Location: '/1' }, text: 'paid' };
      const after =
        (sql) =>
        ({ tx }) =>
          tx.query(sql).then(
            () => answer,
            () => answer,
          );
      const respond = byPath({
        swallowed: after('select 1 / 0'),
        deadlocked: after('do $$ begin raise serialization_failure; end $$'),
        deferred: after('insert into deferred values (1), (1)'),
        late: () => wake.then(() => setImmediate(woken.fire) && answer),
      });
      const { send, effects, outside, runs } = await start({
        harness: pgHarness(),
        respond,
        options: { timeout: '3s' },
      });
      await outside('create table deferred (id integer unique deferrable initially deferred)');
      for (const [name, status] of Object.entries({ swallowed: 500, deadlocked: 503, deferred: 500, late: 503 })) {
        const { headers, ...sent } = await send({ path: `/${name}`, key: name });
        expect([name, sent.status, headers['set-cookie'], headers.location]).toEqual([
          name,
          status,
          undefined,
          undefined,
        ]);
      }
      wake.fire();
      await woken;
      expect([await effects(), runs.length, (await send({ path: '/late', key: 'late' })).text]).toEqual([0, 4, 'paid']);
    });
    return;
  }

  test('any 4xx is kept', async () => {
    const { send } = await start({ respond: () => ({ status: 429, text: 'no' }) });
    expect(await twice(send, 'a')).toMatchObject([{ status: 429 }, { status: 429, replayed: true }]);
  });

  test('5xx or a throw leaves the outcome unknown, until an operator gives the answer', async () => {
    const { send, effects, once } = await start({ respond: faultsThen(paid) });
    for (const [name, [, status]] of Object.entries(faults)) {
      expect([name, await twice(send, name)]).toMatchObject([
        name,
        [{ status }, { status: 500, problem: 'outcome-unknown' }],
      ]);
    }
    expect(await effects()).toBe(Object.keys(faults).length);
    const { operation, key } = (await once.admin.unknown.list()).items.find((each) => each.key.at(-1) === 'throws');
    await once.admin.unknown.resolve(operation, key, { done: true, value: { status: 201, body: { id: 7 } } });
    expect(await send({ path: '/throws', key: 'throws' })).toMatchObject({
      status: 201,
      text: '{"id":7}',
      replayed: true,
    });
  });

  test('noEffect() frees the key, whatever follows', async () => {
    const freeing = (behaviour) => inTurn(({ noEffect }) => noEffect() ?? behaviour(), paid);
    const { send } = await start({
      respond: byPath({ 200: freeing(paid), 500: freeing(throwing()), 503: freeing(() => ({ status: 503 })) }),
    });
    for (const status of [200, 500, 503])
      expect(await twice(send, status)).toMatchObject([{ status }, { text: 'paid', replayed: false }]);
  });

  test('retry runs the handler again with the same idempotency key', async () => {
    const keys = [];
    const respond = ({ idempotencyKey }) => ({ status: keys.push(idempotencyKey) === 1 ? 504 : 200 });
    const { send } = await start({ respond, options: { whenUnknown: 'retry' } });
    expect([await twice(send, 'a'), keys[1]]).toMatchObject([[{ status: 504 }, { status: 200 }], keys[0]]);
  });

  test('a function is asked after `settle`, and 409 is answered until then', async () => {
    const found = () => ({ done: true, value: { status: 201, headers: { Location: '/1' }, body: 'found' } });
    for (const [settle, expected, whenUnknown = found] of [
      ['1h', { status: 409 }],
      ['1ms', { status: 201, text: 'found', headers: { location: '/1' } }],
      ['1ms', { status: 400, text: '{"code":"declined"}' }, () => Promise.reject(new Rejection('declined'))],
    ]) {
      const { send, runs } = await start({ respond: throwing(), options: { whenUnknown, settle } });
      expect([await twice(send, 'a'), runs.length]).toMatchObject([[{ status: 500 }, expected], 1]);
    }
  });
}
