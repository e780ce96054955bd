import { once } from 'node:events';
import { request } from 'node:http';
import { buffer } from 'node:stream/consumers';

/** Opens a request on a connection of its own, and sends nothing yet. `answer` has the bytes as they came. */
export function open(
  url,
  { method = 'POST', path = '/pay', key = 'k', user = 'ann', type = 'application/json', headers = {} } = {},
) {
  const all = { 'Idempotency-Key': key, 'X-User': user, 'Content-Type': type, ...headers };
  const outgoing = request(url + path, {
    method,
    agent: false,
    headers: Object.fromEntries(Object.entries(all).filter(([, value]) => value !== null)),
  });
  const answer = once(outgoing, 'response').then(async ([incoming]) => {
    const body = await buffer(incoming);
    const isProblem = incoming.headers['content-type'] === 'application/problem+json';
    return {
      status: incoming.statusCode,
      headers: incoming.headers,
      body,
      text: String(body),
      replayed: incoming.headers['idempotent-replayed'] === 'true',
      problem:
        isProblem && !incoming.headers['content-encoding']
          ? JSON.parse(body).type.replace('urn:onceward:', '')
          : undefined,
    };
  });
  outgoing.on('error', () => {});
  answer.catch(() => {});
  return { outgoing, answer };
}

/** A field that is null is left out. */
export function send(url, { body = '{"cents":5}', ...options } = {}) {
  const { outgoing, answer } = open(url, body === null ? { type: null, ...options } : options);
  outgoing.end(body ?? undefined);
  return Object.assign(answer, { hangUp: () => outgoing.destroy() });
}
