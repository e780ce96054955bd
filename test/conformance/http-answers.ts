import { randomBytes } from 'node:crypto';
import { gunzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { testIf } from '../support/capabilities.js';
import { events, eventually, signal } from '../support/waiting.js';
import { startApp } from '../support/web-app.js';

/** What a replay must have in common with the first answer. */
function lasting({ status, headers, body }) {
  const { date, 'set-cookie': _cookies, 'x-trace': _trace, 'idempotent-replayed': _replayed, ...rest } = headers;
  return { status, headers: rest, body };
}

export function answersSuite(framework, mode) {
  const start = (options) => startApp(framework, mode, options);

  test('replays have the same status, headers and bytes, with no cookie and their own earlier headers', async () => {
    const bytes = randomBytes(300_000);
    const headers = { Location: '/charges/1', 'Set-Cookie': ['session=secret', 'b=2'], 'X-Odd': 'a, "b"' };
    const answers = {
      json: [{ status: 201, headers, json: { a: 'é\0' } }, '{"a":"é\\u0000"}'],
      text: [{ text: 'é😀\0' }, 'é😀\0'],
      binary: [{ bytes }, bytes],
      empty: [{ status: 204 }, ''],
      streamed: [{ chunks: ['a', bytes, 'c'] }, Buffer.concat([Buffer.from('a'), bytes, Buffer.from('c')])],
      redirect: [{ redirect: '/thanks' }],
      refused: [{ status: 402, headers, json: { why: 'funds' } }, '{"why":"funds"}'],
    };
    const { send, runs, outside } = await start({ respond: (_, { path }) => answers[path.slice(1)][0] });
    for (const [name, [{ status = 200, redirect, headers: own }, body]] of Object.entries(answers)) {
      const request = { key: name, path: `/${name}`, headers: { Authorization: 'Bearer secret' } };
      const [first, again] = [await send(request), await send(request)];
      expect([name, first.status, first.replayed, again.replayed]).toEqual([
        name,
        redirect ? 303 : status,
        false,
        true,
      ]);
      if (redirect) expect(first.headers.location).toBe(redirect);
      else expect(first.body.equals(Buffer.from(body))).toBe(true);
      expect({ ...lasting(again), body: again.body.equals(first.body) }).toEqual({ ...lasting(first), body: true });
      expect([first.headers['set-cookie'], again.headers['set-cookie']]).toEqual([own?.['Set-Cookie'], undefined]);
      expect(again.headers['x-trace']).toMatch(/\d/);
      expect(again.headers['x-trace']).not.toBe(first.headers['x-trace']);
    }
    expect(runs).toHaveLength(7);
    expect(
      (await outside('select cast(result as text) as text from onceward_records')).filter(({ text }) =>
        text.includes('secret'),
      ),
    ).toEqual([]);
  });

  for (const compression of framework.capabilities.compression) {
    test(`beside ${compression} compression, a replay is the same, or plain for a client that cannot unpack it`, async () => {
      const text = 'é'.repeat(5000);
      const { send, runs } = await start({
        compression,
        respond: (_, { path }) => (path === '/stream' ? { chunks: [text] } : { text }),
      });
      for (const path of ['/whole', '/stream']) {
        const request = { path, key: path, headers: { 'Accept-Encoding': 'gzip' } };
        const [first, again, plain] = [await send(request), await send(request), await send({ path, key: path })];
        expect([first.headers['content-encoding'], String(gunzipSync(first.body))]).toEqual(['gzip', text]);
        expect([lasting(again), again.replayed]).toEqual([lasting(first), true]);
        expect([plain.headers['content-encoding'], plain.text, plain.replayed]).toEqual([undefined, text, true]);
      }
      expect(runs).toHaveLength(2);
    });
  }

  test.each(['whole', 'streamed', 'empty'])(
    'a client that hangs up does not cancel the record of a %s answer',
    async (kind) => {
      const gone = signal();
      async function* chunks() {
        yield 'pa';
        await gone;
        yield 'id';
      }
      const respond = () =>
        kind === 'streamed'
          ? { chunks: chunks() }
          : gone.then(() => (kind === 'whole' ? { text: 'paid' } : { status: 204 }));
      const { send, runs, effects } = await start({ respond });
      const settled = events('outcome');
      const first = send();
      await eventually(() => expect(runs).toHaveLength(1));
      first.hangUp();
      await expect(first).rejects.toThrow();
      // By the time of its answer, the server has seen the other connection close.
      await send({ method: 'GET', path: '/unguarded', body: null });
      gone.fire();
      await settled.reach(1);
      expect([await send(), await effects()]).toMatchObject([
        { replayed: true, text: kind === 'empty' ? '' : 'paid' },
        1,
      ]);
    },
  );

  test('a client that hangs up while it waits for its turn leaves its key usable', async () => {
    const finish = signal();
    const respond = ({ noEffect }, { body }, number) =>
      number === 1
        ? finish.then(() => noEffect?.() ?? { status: 503 })
        : { status: body?.cents ? 200 : 400, chunks: ['paid'] };
    const { send, runs } = await start({ respond });
    const roundTrip = () => send({ method: 'GET', path: '/unguarded', body: null });
    const first = send();
    await eventually(() => expect(runs).toHaveLength(1));
    const impatient = send();
    await roundTrip();
    impatient.hangUp();
    await roundTrip();
    finish.fire();
    expect([(await first).status, await send(), runs.length]).toMatchObject([503, { status: 200, text: 'paid' }, 2]);
  });

  test('a response past the limit never leads to a second effect', async () => {
    async function* endless() {
      while (true) yield await new Promise((resolve) => setImmediate(resolve, 'x'.repeat(100)));
    }
    const answers = {
      '/fits': { text: 'x'.repeat(1000) },
      '/whole': { text: 'x'.repeat(1001) },
      '/endless': { chunks: endless() },
    };
    const respond = (_, { path }) => (path === '/endless' ? { chunks: endless() } : answers[path]);
    const { send, effects } = await start({ respond, onceOptions: { limits: { valueBytes: 1000 } } });
    for (const path of Object.keys(answers)) {
      const expected = path === '/fits' ? { status: 200 } : { status: 500, problem: 'response-too-large' };
      expect([await send({ path, key: path }), await send({ path, key: path })]).toMatchObject([expected, expected]);
    }
    expect(await effects()).toBe(mode === 'atomic' ? 1 : 3);
  });

  testIf(mode === 'atomic')('no byte leaves before the writes and messages have committed', async () => {
    const [begun, finish] = [signal(), signal()];
    async function* chunks() {
      yield 'x'.repeat(100_000);
      begun.fire();
      await finish;
    }
    const { origin, send, effects, once } = await start({
      respond: ({ emit }) => emit('paid', 1) && { chunks: chunks() },
    });
    const headers = { 'Idempotency-Key': 'k', 'X-User': 'ann' };
    const onFirstByte = fetch(`${origin}/pay`, { method: 'POST', headers }).then(effects);
    await begun;
    await send({ method: 'GET', path: '/unguarded', body: null });
    finish.fire();
    expect([await onFirstByte, (await once.admin.outbox.list()).items.length]).toEqual([1, 1]);
  });
}
