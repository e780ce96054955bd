import { once } from 'node:events';
import { expect, test } from 'vitest';
import { pgHarness, setUp } from '../support/databases.js';
import { send } from '../support/http-client.js';
import { startProvider } from '../support/provider.js';
import { redisHarness } from '../support/redis.js';
import { server } from '../support/servers.js';
import { eventually, range, signal } from '../support/waiting.js';
import { modeOptions, startApp } from '../support/web-app.js';
import { startWorker } from '../support/workers.js';

export function processesSuite(name, framework, mode) {
  test('two processes share their keys, and a kill between the commit and the response loses nothing', async () => {
    const isAtomic = mode === 'atomic';
    const harness = isAtomic ? pgHarness() : redisHarness({ library: 'ioredis', url: server('redis').url });
    const { address, ledger } = await setUp(harness, isAtomic ? 'single' : 'external');
    const provider = await startProvider({ honoursKeys: false });
    const config = {
      program: 'web-server',
      framework: name,
      address,
      options: modeOptions(mode),
      providerUrl: provider.url,
    };
    const workers = [true, false, false].map((diesAfterCommit) => startWorker({ ...config, diesAfterCommit }));
    const [doomed, ...urls] = await Promise.all(workers.map(async ({ child }) => (await once(child, 'message'))[0]));
    const order = (url, id) => send(url, { key: id, body: JSON.stringify({ order: id }) });

    await expect(order(doomed, 'first')).rejects.toThrow('socket hang up');
    const text = JSON.stringify({ order: 'first', servedBy: workers[0].child.pid });
    expect([await workers[0].exited, await order(urls[0], 'first')]).toMatchObject([
      'SIGKILL',
      { status: 201, text, replayed: true },
    ]);

    const ids = range(10).map((n) => `o${n}`);
    for (const copies of await Promise.all(ids.map((id) => Promise.all(range(6).map((n) => order(urls[n % 2], id)))))) {
      expect(new Set(copies.map((copy) => `${copy.status} ${copy.text}`)).size).toBe(1);
      expect(copies.filter(({ replayed }) => !replayed)).toMatchObject([{ status: 201 }]);
    }
    expect((isAtomic ? await ledger() : provider.effects).sort()).toEqual(['first', ...ids]);
  });

  test('1,000 copies on a pool of 10 have one effect, and other routes answer meanwhile', async () => {
    const finish = signal();
    let arrived = 0;
    const { send, effects } = await startApp(framework, mode, {
      harness: pgHarness({ pool: { max: 10 } }),
      options: { wait: '80s', timeout: '80s', caller: () => ++arrived && 'ann' },
      respond: (_, { path }) => (path === '/pay' ? finish : { text: 'other' }),
    });
    const copies = [];
    // In waves, which fit the listening socket's backlog.
    while (copies.length < 1000) {
      copies.push(...range(250).map(() => send()));
      await eventually(() => expect(arrived).toBe(copies.length));
    }
    expect((await send({ path: '/ship', key: 'other' })).text).toBe('other');
    finish.fire({ text: 'paid' });
    const answers = await Promise.all(copies);
    expect([
      answers.filter(({ text }) => text === 'paid').length,
      answers.filter(({ replayed }) => replayed).length,
    ]).toEqual([1000, 999]);
    expect(await effects()).toBe(2);
  });
}
