import { deepEqual, equal } from 'node:assert/strict';
import { request } from 'node:http';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { nestedJson, withOnce } from './support.js';

const FRAMEWORKS = ['node', 'web', 'express4', 'express5', 'fastify', 'hono', 'nest-express', 'nest-fastify'];
/** Below the frameworks' own limits, so that ours answers. */
const LIMIT = 64 * 1024;
const BYTES = 'application/octet-stream';

async function* endless() {
  while (true) yield await new Promise((resolve) => setImmediate(resolve, Buffer.alloc(16 * 1024)));
}

/** Resolves with the status, and the name of our problem if it is one. */
const post = (url, key, body, type = 'application/json') =>
  new Promise((resolve, reject) => {
    const headers = { 'idempotency-key': key, 'content-type': type, connection: 'keep-alive' };
    const sending = request(`${url}/a`, { method: 'POST', headers, agent: false }, async (response) => {
      const problem = /urn:onceward:([\w-]+)/.exec(await text(response))?.[1];
      if (body instanceof Readable) body.destroy();
      sending.destroy();
      resolve(problem ? [response.statusCode, problem] : [response.statusCode]);
    }).on('error', reject);
    if (body instanceof Readable) body.pipe(sending);
    else sending.end(body);
  });

const check = (framework) =>
  withOnce({ inputBytes: LIMIT, valueBytes: LIMIT }, async ({ once, write, written }) => {
    const { start, capabilities } = await import(`../support/frameworks/${framework}.ts`);
    let answer = { text: 'ok' };
    const options = { effects: 'atomic', caller: () => 'ann' };
    const { url, close } = await start({ once, options, handle: ({ tx }) => write(tx) ?? answer });
    const tooLarge = [413, 'request-too-large'];

    for (const length of [256, 10_000]) deepEqual(await post(url, 'k'.repeat(length), '{}'), [400, 'key-malformed']);
    deepEqual(await post(url, 'k'.repeat(255), '{}'), [200]);

    for (const body of [Buffer.alloc(LIMIT + 1), Readable.from(endless())])
      deepEqual(await post(url, 'size', body, BYTES), tooLarge);
    deepEqual(await post(url, 'size', Buffer.alloc(LIMIT), BYTES), [200]);

    for (const body of [nestedJson(257), nestedJson(30_000), nestedJson(30_000, '12345678901234567890')])
      deepEqual(await post(url, 'depth', body), tooLarge);
    deepEqual(await post(url, 'depth', nestedJson(256)), [200]);

    for (answer of [{ bytes: Buffer.alloc(LIMIT + 1) }, { bytes: Buffer.alloc(100 * LIMIT) }, { chunks: endless() }]) {
      deepEqual(await post(url, 'answer', '{}'), [500, 'response-too-large']);
    }
    answer = { bytes: Buffer.alloc(LIMIT) };
    for (const _ of ['first', 'replay']) deepEqual(await post(url, 'answer', '{}'), [200]);

    equal(await written(), 4);
    await close();

    const isParserFirst = capabilities.parserFirst;
    const parsing = await start({ once, options, isParserFirst, handle: () => ({ text: 'ok' }) });
    deepEqual(await post(parsing.url, 'parsed', `["${'x'.repeat(LIMIT - 3)}"]`), tooLarge);
    deepEqual(await post(parsing.url, 'parsed', `["${'x'.repeat(LIMIT - 4)}"]`), [200]);
    await parsing.close();
  });

export const checks = Object.fromEntries(
  FRAMEWORKS.map((name) => [`keys, bodies and responses on ${name}`, check(name)]),
);
