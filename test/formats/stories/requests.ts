import { idempotentHandler } from 'onceward/http';
import { expect } from 'vitest';
import { mustNotRun } from './shared.js';

const form = (boundary, text) => [
  `multipart/form-data; boundary=${boundary}`,
  `--${boundary}\r\nContent-Disposition: form-data; name="note"\r\n\r\n${text}\r\n--${boundary}--\r\n`,
];

// The type and body of the first request, of a repeat that is spelt otherwise, and of another request.
const BODIES = {
  json: [
    ['application/json', '{"cents":5,"id":12345678901234567890}'],
    ['application/json; charset=utf-8', '{ "id": 12345678901234567890, "cents": 5 }'],
    ['application/json', '{"cents":5,"id":12345678901234567891}'],
  ],
  multipart: [form('one', 'é'), form('two', 'é'), form('one', 'e')],
  bytes: [
    ['text/csv', 'a,b'],
    ['Text/CSV; header=absent', 'a,b'],
    ['text/plain', 'a,b'],
  ],
  none: [[], [], ['text/plain', 'x']],
};

const ANSWER = Uint8Array.of(0, 255, 128, 10);
const statusOf = (key) => (key === 'bytes' ? 402 : 201);

function route({ once, hasTransactions }, handler) {
  const effects = hasTransactions ? { effects: 'atomic' } : { effects: 'external', whenUnknown: 'hold' };
  const caller = ({ headers }) => ['tenant é', headers.get('user')];
  const serve = idempotentHandler(once, { ...effects, caller }, handler);
  return (key, [type, body], user = '7') => {
    const headers = { 'idempotency-key': key, user, ...(type && { 'content-type': type }) };
    return serve(new Request('http://127.0.0.1/charges?expand=all', { method: 'POST', headers, body }));
  };
}

export const requests = {
  'responses are replayed to their own caller and request': {
    async write(app) {
      const post = route(app, ({ headers }) => {
        const status = statusOf(headers.get('idempotency-key'));
        return new Response(ANSWER, { status, headers: { location: '/charges/1', 'content-type': 'image/png' } });
      });
      for (const [key, [first]] of Object.entries(BODIES)) await post(key, first);
    },
    async open(app) {
      const post = route(app, ({ headers }) => (headers.get('user') === '7' ? mustNotRun() : new Response('new')));
      for (const [key, [, repeat, other]] of Object.entries(BODIES)) {
        const replay = await post(key, repeat);
        expect([replay.status, Object.fromEntries(replay.headers), new Uint8Array(await replay.arrayBuffer())]).toEqual(
          [
            statusOf(key),
            { location: '/charges/1', 'content-type': 'image/png', 'idempotent-replayed': 'true' },
            ANSWER,
          ],
        );
        expect((await post(key, other)).status).toBe(422);
      }
      expect(await (await post('json', BODIES.json[0], '8')).text()).toBe('new');
    },
  },
};
