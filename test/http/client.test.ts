import { text } from 'node:stream/consumers';
import { idempotentFetch, newIdempotencyKey } from 'onceward/fetch';
import { expect, onTestFinished, test, vi } from 'vitest';
import * as express from '../support/frameworks/express5.js';
import { listen } from '../support/frameworks/shared.js';
import { eventually, range, signal } from '../support/waiting.js';
import { startApp } from '../support/web-app.js';

/** Answers each request with the next of `script`: a status, or a function of the response. */
async function scripted(...script) {
  const seen = [];
  const { url, close } = await listen(async (request, response) => {
    const { 'idempotency-key': key, 'content-type': type } = request.headers;
    const step = script[seen.push({ key, type, body: await text(request) }) - 1];
    if (typeof step === 'function') step(response);
    else response.writeHead(step).end(`answer ${seen.length}`);
  });
  onTestFinished(close);
  return { url, seen, post: (init) => idempotentFetch(url, { method: 'POST', body: 'pay', minDelay: 1, ...init }) };
}

test('it retries network errors, cut answers, silence, 409, 429 and 5xx, with one key and one body', async () => {
  const cut = (response) => response.writeHead(200, { 'Content-Length': 9 }).write('half', () => response.destroy());
  const { post, seen } = await scripted(
    (response) => response.destroy(),
    cut,
    () => {},
    409,
    429,
    500,
    503,
    201,
  );
  const body = new FormData();
  body.set('file', new Blob(['bytes']));
  const response = await post({ body, timeout: 4000 });
  expect([response.status, await response.text(), seen]).toEqual([201, 'answer 8', range(8).map(() => seen[0])]);
  expect(seen[0]).toEqual({
    key: expect.stringMatching(/^"[\da-f]{32}"$/),
    type: expect.stringContaining('boundary'),
    body: expect.stringContaining('bytes'),
  });
});

test('it stops at any other status, at a kept answer, and after its attempts', async () => {
  const kept = (response) => response.writeHead(409, { 'Idempotent-Replayed': 'true' }).end();
  const { post, seen } = await scripted(422, kept, 500, 502, (response) => response.destroy());
  expect([(await post()).status, (await post()).status, (await post({ attempts: 2 })).status]).toEqual([422, 409, 502]);
  await expect(post({ attempts: 1 })).rejects.toThrow('fetch failed');
  expect(new Set(seen.map(({ key }) => key)).size).toBe(4);
});

test('it takes a saved key, a header of the caller’s, a Request and a stream, also through a redirect', async () => {
  const { url, post, seen } = await scripted(200, (response) => response.writeHead(308, { Location: '/' }).end(), 200);
  await post({ key: 'a "b"\\' });
  const init = {
    method: 'PATCH',
    headers: { 'Idempotency-Key': 'own' },
    body: new Blob(['streamed']).stream(),
    duplex: 'half',
  };
  await idempotentFetch(new Request(url, init), { attempts: 1 });
  expect(seen).toMatchObject([
    { key: '"a \\"b\\"\\\\"' },
    { key: 'own', body: 'streamed' },
    { key: 'own', body: 'streamed' },
  ]);
  for (const bad of [{ key: null }, { key: '' }, { key: 'é' }, { attempts: 0 }, { minDelay: '1s' }])
    await expect(post(bad)).rejects.toThrow(TypeError);
  expect([seen.length, new Set(range(9).map(newIdempotencyKey)).size]).toEqual([3, 9]);
});

test('waits double with jitter, add Retry-After in either form, and are not longer than maxDelay allows', async () => {
  const date = 'Sat, 01 Jan 2000 00:00:00 GMT';
  const headers = [
    {},
    {},
    { 'Retry-After': '7' },
    { Date: date, 'Retry-After': date.replace(':00 ', ':09 ') },
    { 'Retry-After': '31' },
  ];
  const waits = [];
  const { setTimeout } = globalThis;
  const spy = vi
    .spyOn(globalThis, 'setTimeout')
    .mockImplementation((next, delay, ...rest) =>
      new Error().stack.includes('dist/http/fetch.js')
        ? waits.push(delay) && setTimeout(next)
        : setTimeout(next, delay, ...rest),
    );
  onTestFinished(() => spy.mockRestore());
  const fetch = async () => new Response(null, { status: 503, headers: headers.shift() });
  const response = await idempotentFetch('http://127.0.0.1/', { method: 'POST', fetch, minDelay: 100 });
  expect([response.headers.get('Retry-After'), waits.length]).toEqual(['31', 4]);
  for (const [index, asked] of [0, 0, 7000, 9000].entries()) {
    expect(waits[index] - asked).toBeGreaterThanOrEqual(50 * 2 ** index);
    expect(waits[index] - asked).toBeLessThanOrEqual(100 * 2 ** index);
  }
});

test.each([() => {}, 503])('its signal ends a request and a wait alike', async (step) => {
  const { post, seen } = await scripted(step);
  const [controller, waiting] = [new AbortController(), signal()];
  const tell = (...args) => fetch(...args).finally(() => setImmediate(waiting.fire));
  const pending = post({ signal: controller.signal, minDelay: 30_000, fetch: tell });
  await (step === 503 ? waiting : eventually(() => expect(seen).toHaveLength(1)));
  controller.abort('enough');
  await expect(pending).rejects.toBe('enough');
  expect(seen).toHaveLength(1);
});

test('against our server it stops at an outcome that is held', async () => {
  const { origin, runs } = await startApp(express, 'external', { respond: () => ({ status: 504 }) });
  const spy = vi.fn(fetch);
  const response = await idempotentFetch(`${origin}/pay`, {
    method: 'POST',
    headers: { 'X-User': 'ann' },
    minDelay: 1,
    fetch: spy,
  });
  expect([(await response.json()).type, spy.mock.calls.length, runs.length]).toEqual([
    'urn:onceward:outcome-unknown',
    2,
    1,
  ]);
});
