import { expect, onTestFinished } from 'vitest';
import { setUp } from '../support/databases.js';
import { eventually, range } from '../support/waiting.js';
import { startWorker } from '../support/workers.js';
import { expectBacklog } from './broker.js';

/** A server for one test, which may kill it. */
export async function ownServer(start) {
  const server = await start();
  onTestFinished(() => server.stop());
  return server;
}

const BROKEN = [
  { id: 'broken 1', body: '{"id":"cut off' },
  { id: 'broken 2', body: '{"id":7}' },
  { id: 'broken 3', body: '{"account":1}' },
  { id: 'broken 4', body: '{"id":"always fails","account":"its own","trouble":"throws"}' },
];

/** Every third order comes twice, half of those under a new message id, and at all sorts of distances. */
function deliveries(orders) {
  const timed = range(orders).flatMap((n) => {
    const account = String(n % 500);
    const first = {
      at: n,
      id: `message ${n}`,
      orderingKey: account,
      body: JSON.stringify({ id: `order ${n}`, account }),
    };
    if (n % 3 !== 0) return [first];
    return [first, { ...first, at: n + ((n * 7919) % 2 ** (n % 13)), id: n % 2 ? first.id : `resent ${n}` }];
  });
  return [...timed, ...BROKEN.map((message, n) => ({ ...message, at: (orders / 5) * (n + 1) }))].sort(
    (a, b) => a.at - b.at,
  );
}

/** Each order is booked once, though two consumers are killed in turn, and each of `servers` once. */
export async function killTest({ store, queue, servers, mode, orders = 5000, kills = 4 }) {
  const { address, ledger, parked } = await setUp(store);
  await queue.publish(deliveries(orders));

  let applied = 0;
  let onProgress = () => {};
  const progressTo = (count) =>
    new Promise((resolve) => {
      onProgress = () => applied >= count && resolve();
      onProgress();
    });
  function launch() {
    const worker = startWorker({
      address,
      mode,
      source: queue.address,
      consume: { retry: { attempts: 3, minDelay: 10 } },
    });
    worker.child.on('message', (message) => {
      applied += message.applied ?? 0;
      onProgress();
    });
    return worker;
  }
  const workers = [launch(), launch()];
  await Promise.all(workers.map(({ ready }) => ready));

  for (const round of range(kills + servers.length)) {
    await progressTo(applied + orders / 50);
    const server = round % 3 === 2 && servers[(round - 2) / 3];
    if (server) {
      await server.crash();
      await server.start();
      continue;
    }
    const index = round % 2;
    workers[index].child.kill('SIGKILL');
    // It was our signal that ended it: no outage has brought it down before.
    expect(await workers[index].exited, workers[index].errors()).toBe('SIGKILL');
    // The other is frozen for the start-up, or it would get through the queue before the faults do.
    workers[1 - index].child.kill('SIGSTOP');
    workers[index] = launch();
    await workers[index].ready;
    workers[1 - index].child.kill('SIGCONT');
  }
  expect(await ledger().then(({ length }) => length), 'the faults came while there was work').toBeLessThan(orders);

  const expectOnlyBrokenParked = async () => {
    const found = (await parked()).map(({ messageId, reason, state }) => `${messageId}: ${reason}, ${state}`);
    expect(found.sort()).toEqual(
      ['undecodable', 'invalid', 'keyless', 'failed'].map((reason, n) => `broken ${n + 1}: ${reason}, parked`),
    );
  };
  await eventually(async () => {
    expect(await queue.backlog()).toBe(0);
    await expectOnlyBrokenParked();
  }, 180_000);
  for (const worker of workers) worker.stop();
  expect(await Promise.all(workers.map(({ exited }) => exited))).toEqual([0, 0]);

  await expectBacklog(queue, 0);
  await expectOnlyBrokenParked();
  expect((await ledger()).sort()).toEqual(
    range(orders)
      .map((n) => `order ${n}`)
      .sort(),
  );
}
