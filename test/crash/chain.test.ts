import { afterAll, beforeAll, expect, test } from 'vitest';
import { startPostgres } from '../servers/postgres.js';
import { startRabbit } from '../servers/rabbitmq.js';
import { fc } from '../support/arbitraries.js';
import { rabbitHarness } from '../support/brokers/rabbit.js';
import { pgHarness, setUp } from '../support/databases.js';
import { eventually, range } from '../support/waiting.js';
import { startWorker } from '../support/workers.js';

const ACCOUNTS = 200;
const ORDERS_PER_KILL = 500;

let postgres: Awaited<ReturnType<typeof startPostgres>>;
let rabbit: Awaited<ReturnType<typeof startRabbit>>;

beforeAll(async () => {
  [postgres, rabbit] = await Promise.all([startPostgres(), startRabbit()]);
});
afterAll(() => Promise.all([postgres?.stop(), rabbit?.stop()]));

/** The first service consumes, books and emits. The second follows its numbers, and books. */
async function startChain(mode) {
  const [first, second] = [
    await setUp(pgHarness({ host: postgres.url })),
    await setUp(pgHarness({ host: postgres.url })),
  ];
  const [orders, booked] = [
    await rabbitHarness('classic').create(rabbit.url),
    await rabbitHarness('quorum').create(rabbit.url),
  ];
  const sink = booked.address;
  let sent = 0;
  return {
    first,
    second,
    booked,
    upstream: { address: first.address, mode, source: orders.address, sink },
    /** It takes no orders, but stands by to relay. */
    standby: { address: first.address, sink, source: (await rabbitHarness('classic').create(rabbit.url)).address },
    downstream: { address: second.address, mode, source: booked.address, followsProducer: true },
    /** Every third order is sent twice. */
    async send(count) {
      const bodies = range(count).map((n) => JSON.stringify({ id: String(sent + n), account: (sent + n) % ACCOUNTS }));
      sent += count;
      await orders.publish([...bodies, ...bodies.filter((_, n) => n % 3 === 0)].map((body) => ({ body })));
    },
    async expectBothLedgersExact() {
      await eventually(async () => {
        const left = [
          first.count('onceward_outbox'),
          first.count('onceward_parked'),
          second.count('onceward_parked'),
          booked.backlog(),
        ];
        expect([await second.count('ledger'), ...(await Promise.all(left))]).toEqual([sent, 0, 0, 0, 0]);
      }, 120_000);
      // The sort is stable, so each account's entries stay in the order in which they were booked.
      const byAccount = (ids) => ids.map(Number).sort((a, b) => (a % ACCOUNTS) - (b % ACCOUNTS));
      expect(byAccount(await first.ledger())).toEqual(byAccount(range(sent)));
      expect(byAccount(await second.ledger())).toEqual(byAccount(range(sent)));
    },
  };
}

test.each(['single', 'group'])(
  'two chained services end exact and in order, whoever is killed, in %s mode',
  { timeout: 600_000 },
  async (mode) => {
    const chain = await startChain(mode);
    const configs = [chain.upstream, chain.standby, chain.downstream, chain.downstream];
    const workers = configs.map((config) => startWorker(config));
    await Promise.all(workers.map(({ ready }) => ready));

    const victims = fc.sample(fc.shuffledSubarray(range(4), { minLength: 4 }), 3).flat();
    const moments = fc.sample(fc.noBias(fc.integer({ min: 1, max: ORDERS_PER_KILL / 2 })), victims.length);
    for (const [round, victim] of victims.entries()) {
      const watched = victim === 0 ? chain.first : chain.second;
      const before = await watched.count('ledger');
      await chain.send(ORDERS_PER_KILL);
      await eventually(async () =>
        expect(await watched.count('ledger')).toBeGreaterThanOrEqual(before + moments[round]),
      );
      workers[victim].child.kill('SIGKILL');
      expect(await workers[victim].exited, workers[victim].errors()).toBe('SIGKILL');
      workers[victim] = startWorker(configs[victim]);
      await workers[victim].ready;
    }
    await chain.expectBothLedgersExact();
  },
);

test('a frozen relay is replaced, and does no harm when it wakes', async () => {
  const chain = await startChain('group');
  const { first, second, booked } = chain;
  const publish = (ids) =>
    Promise.all(ids.map((id) => first.once.publish(booked.topic, { id: String(id) }, { key: id, orderBy: id % 4 })));
  await publish(range(4000));
  const frozen = startWorker(chain.standby);
  await eventually(async () => expect(await booked.backlog()).toBeGreaterThan(0));
  frozen.child.kill('SIGSTOP');
  expect(await first.count('onceward_outbox')).toBeGreaterThan(0);

  startWorker(chain.downstream);
  const successor = startWorker(chain.standby);
  await eventually(async () => expect(await first.count('onceward_outbox')).toBe(0));
  frozen.child.kill('SIGCONT');
  successor.child.kill('SIGKILL');
  await publish(range(100).map((n) => 4000 + n));
  await eventually(async () =>
    expect([await first.count('onceward_outbox'), await second.count('ledger'), await booked.backlog()]).toEqual([
      0, 4100, 0,
    ]),
  );
  const byStream = (ids) => ids.map(Number).sort((a, b) => (a % 4) - (b % 4));
  expect(byStream(await second.ledger())).toEqual(byStream(range(4100)));
});
