import { once } from 'node:events';
import { createServer } from 'node:http';
import { onTestFinished } from 'vitest';

/**
 * Another company's system, on loopback. `POST /NAME/KEY` has the effect NAME, and `GET` asks whether it has.
 * Only with `honoursKeys` does it ignore a repeat. `intercept` runs after the effect, before the reply.
 */
export async function startProvider({ honoursKeys, intercept = async (_name) => {} }) {
  const effects = [];
  const keys = new Set();
  const server = createServer(async ({ method, url }, response) => {
    const [, name, key] = url.split('/');
    if (method === 'POST') {
      if (!(honoursKeys && keys.has(key))) effects.push(name);
      keys.add(key);
      await intercept(name);
    }
    response.end(JSON.stringify({ done: keys.has(key), value: `${name} receipt` }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, effects, has: (key) => keys.has(key) };
}
