import { afterAll, beforeAll, expect, test } from 'vitest';
import { backlogOnceGone } from '../conformance/broker.js';
import { startPostgres } from '../servers/postgres.js';
import { startRabbit } from '../servers/rabbitmq.js';
import { pgHarness, setUp } from '../support/databases.js';
import { openChannel, rabbitHarness } from '../support/rabbit.js';
import { eventually, range } from '../support/waiting.js';
import { startWorker } from '../support/workers.js';

const ORDERS = 20_000;
const KILLS = 12;

let postgres: Awaited<ReturnType<typeof startPostgres>>;
let rabbit: Awaited<ReturnType<typeof startRabbit>>;

beforeAll(async () => {
  [postgres, rabbit] = await Promise.all([startPostgres(), startRabbit()]);
});
afterAll(() => Promise.all([postgres?.stop(), rabbit?.stop()]));

const BROKEN = [
  { id: 'broken 1', body: '{"id":"cut off' },
  { id: 'broken 2', body: '{"id":7}' },
  { id: 'broken 3', body: '{"account":1}' },
  { id: 'broken 4', body: '{"id":"always fails","account":"its own","trouble":"throws"}' },
];

/** Every third order comes twice, half of those under a new message id, and at all sorts of distances. */
function deliveries() {
  const timed = range(ORDERS).flatMap((n) => {
    const first = { at: n, id: `message ${n}`, body: JSON.stringify({ id: `order ${n}`, account: n % 500 }) };
    if (n % 3 !== 0) return [first];
    return [first, { ...first, at: n + ((n * 7919) % 2 ** (n % 13)), id: n % 2 ? first.id : `resent ${n}` }];
  });
  return [...timed, ...BROKEN.map((message, n) => ({ ...message, at: 4000 * (n + 1) }))].sort((a, b) => a.at - b.at);
}

test.each([
  ['single', 'quorum'],
  ['group', 'classic'],
  ['batch', 'quorum'],
])(
  'in %s mode on a %s queue, each order is booked once through kills and restarts',
  async (mode, queueType) => {
    const { address, ledger, parked } = await setUp(pgHarness({ host: postgres.url }));
    const queue = await rabbitHarness(queueType).create(rabbit.url);
    await queue.publish(deliveries());

    let applied = 0;
    let onProgress = () => {};
    const progressTo = (count) =>
      new Promise((resolve) => {
        onProgress = () => applied >= count && resolve();
        onProgress();
      });
    function launch() {
      const worker = startWorker({ address, mode, ...queue.worker, consume: { retry: { attempts: 3, minDelay: 10 } } });
      worker.child.on('message', (message) => {
        applied += message.applied ?? 0;
        onProgress();
      });
      return worker;
    }
    const workers = [launch(), launch()];
    await Promise.all(workers.map(({ ready }) => ready));

    for (const round of range(KILLS + 2)) {
      await progressTo(applied + 400);
      const server = { 4: postgres, 9: rabbit }[round];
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
    expect(await ledger().then(({ length }) => length), 'the faults came while there was work').toBeLessThan(ORDERS);

    const channel = await openChannel(rabbit.url);
    const backlog = async () => (await channel.checkQueue(queue.name)).messageCount;
    const expectOnlyBrokenParked = async () => {
      const found = (await parked()).map(({ messageId, reason, state }) => `${messageId}: ${reason}, ${state}`);
      expect(found.sort()).toEqual(
        ['undecodable', 'invalid', 'keyless', 'failed'].map((reason, n) => `broken ${n + 1}: ${reason}, parked`),
      );
    };
    await eventually(async () => {
      expect(await backlog()).toBe(0);
      await expectOnlyBrokenParked();
    }, 180_000);
    for (const worker of workers) worker.stop();
    expect(await Promise.all(workers.map(({ exited }) => exited))).toEqual([0, 0]);

    const consumers = async () => (await channel.checkQueue(queue.name)).consumerCount;
    expect(await backlogOnceGone({ backlog, consumers })).toBe(0);
    await expectOnlyBrokenParked();
    expect((await ledger()).sort()).toEqual(
      range(ORDERS)
        .map((n) => `order ${n}`)
        .sort(),
    );
  },
  300_000,
);
