import { writeSync } from 'node:fs';
import { createOnce } from 'onceward';
import { openStore } from './open-store.js';
import { defineShop } from './shop.js';

// Makes one call, and sends itself `signal` at `point`: in the middle of its code, so that it wakes up there too.

const { address, operation, order, point, signal, ...shop } = JSON.parse(process.argv[2]);
const { store, book } = await openStore(address);

let hasStruck = false;
function at(reached) {
  if (reached !== point || hasStruck) return;
  hasStruck = true;
  writeSync(2, 'struck');
  process.kill(process.pid, signal);
}

// The boundaries between steps: `write 1` is the claim, and each later write notes one more action as finished.
const actionsIn = (change) => {
  const { finished, rejection } = JSON.parse(change?.progress ?? '{"finished":[]}');
  return 1 + finished.length + (rejection ? 1 : 0);
};
const { runs, transact } = store;
const { request } = runs;
runs.request = async (change) => {
  const reply = await request(change);
  if (reply.kind === 'written' && change.progress) at(`write ${actionsIn(change)}`);
  return reply;
};
if (transact) {
  store.transact = async (open, work) => {
    let closing = {};
    await transact(open, async (transaction) => {
      closing = await work(transaction);
      return closing;
    });
    if (closing.run?.progress) at(`write ${actionsIn(closing.run)}`);
  };
}

// Node loads `fetch` at its first use, which on a busy machine can outlast the short lease.
await (await fetch(`${shop.providerUrl}/charge/nobody`)).json();

process.on('disconnect', () => process.exit(1));
const once = createOnce({ name: 'shop', store, logger: false, timeout: '1s' });
const op = defineShop(once, { ...shop, book, at })[operation]();
await op.attempt(order).catch(() => {});
await once.close();
process.exit(0);
