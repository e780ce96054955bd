import { createOnce, subscribe } from 'onceward';
import { headerOf } from './frameworks/shared.js';
import { openStore } from './open-store.js';

// A web server in a process of its own. With `diesAfterCommit` it never gets to answer.

const { framework, address, options, providerUrl, diesAfterCommit } = JSON.parse(process.argv[2]);
const [{ start }, { store, book }] = await Promise.all([import(`./frameworks/${framework}.js`), openStore(address)]);
const once = createOnce({ name: 'shop', store, logger: false, wait: '60s' });
if (diesAfterCommit) subscribe('outcome', () => process.kill(process.pid, 'SIGKILL'));

async function handle({ tx, idempotencyKey }, { body }) {
  if (options.effects === 'atomic') await book(tx, body.order);
  else await (await fetch(`${providerUrl}/${body.order}/${idempotencyKey}`, { method: 'POST' })).text();
  return { status: 201, json: { order: body.order, servedBy: process.pid } };
}

process.on('disconnect', () => process.exit(1));
const { url } = await start({
  once,
  options: { ...options, caller: (request) => headerOf(request, 'x-user') },
  handle,
});
process.send(url);
