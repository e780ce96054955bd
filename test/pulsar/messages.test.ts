import { expect, test } from 'vitest';
import { expectBacklog } from '../conformance/broker.js';
import { pulsarHarness } from '../support/brokers/pulsar.js';
import { setUp, sqliteHarness } from '../support/databases.js';
import { events, eventually, range, signal } from '../support/waiting.js';

const BATCHING = { batchingEnabled: true, batchingMaxMessages: 3, batchingMaxPublishDelayMs: 60_000 };
const order = (id, more) => ({ body: JSON.stringify({ id }), ...more });
const start = async (type, options) => ({
  ...(await setUp(sqliteHarness)),
  queue: await pulsarHarness(type).create(undefined, options),
});

test.each(['Shared', 'Failover', 'KeyShared'])(
  'on %s, three messages in one batch have three effects, and one that is unfinished comes again',
  async (type) => {
    const { queue, once, define, ledger } = await start(type, { producing: BATCHING });
    await queue.publish(range(3).map((id) => order(id, { id: `m${id}`, orderingKey: 'k' })));
    expect(await queue.backlog(), 'they are one entry').toBe(1);
    const lastArrived = signal();
    function deliver({ body, ack }) {
      const { id } = JSON.parse(body);
      if (id !== 1) ack();
      if (id === 2) lastArrived.fire();
    }
    const subscription = await queue.source().subscribe({ prefetch: 10, deliver, lost() {} });
    await lastArrived;
    await subscription.close();
    expect(await queue.backlog()).toBe(1);

    await once.consume(queue.source(), define({ key: undefined }));
    await expectBacklog(queue, 0);
    expect(await ledger()).toEqual(['0', '1', '2']);
  },
);

test.each(['Shared', 'Failover', 'KeyShared'])(
  'on %s, an order that is sent twice has one effect among two consumers',
  async (type) => {
    const { queue, once, replica, define, ledger } = await start(type, { partitions: 2 });
    const other = replica();
    await Promise.all([once.consume(queue.source(), define()), other.consume(queue.source(), define({}, other))]);
    const ids = await Promise.all(
      range(200).map((n) => queue.producer.send({ data: Buffer.from(order(n % 100).body), partitionKey: `k${n}` })),
    );
    expect(new Set(ids.map(String)).size).toBe(200);
    await expectBacklog(queue, 0);
    expect((await ledger()).map(Number).sort((a, b) => a - b)).toEqual(range(100));
  },
);

test('with deduplication on, a second relay’s messages are not taken for the first one’s', async () => {
  const { queue, once, count } = await start('Failover');
  for (const round of range(2)) {
    const relay = await once.relay(queue.sink(undefined, { producerName: 'fixed', initialSequenceId: 0 }));
    await Promise.all(range(10).map((n) => once.publish(queue.topic, {}, { key: [round, n], orderBy: n % 3 })));
    await eventually(async () => expect(await count('onceward_outbox')).toBe(0));
    await relay.stop();
  }
  expect(await queue.backlog()).toBe(20);
});

test('a topic that cannot be had holds up no other', async () => {
  const { queue, once } = await start('Failover');
  const [refused, lost] = [events('refused'), events('disconnected')];
  await once.publish('persistent://absent/tenant/orders', {}, { key: 'x' });
  await once.publish(queue.topic, {}, { key: 'y' });
  await once.relay(queue.sink(undefined, { isToFail: true }));
  await refused.reach(1);
  await expectBacklog(queue, 1);
  expect(lost.seen).toEqual([]);
});

test('a property that the client cannot read has its message parked, and parked messages outlive a change of topics', async () => {
  const { queue, once, define, ledger, parked } = await start('Failover');
  await queue.publish([order('a', { headers: { length: '12.5' } }), order('b')]);
  const op = define();
  const first = await once.consume(queue.source(), op);
  await expectBacklog(queue, 0);
  await first.stop();
  expect([await ledger(), await parked()]).toMatchObject([['b'], [{ reason: 'undecodable' }]]);
  await once.consume(queue.source(undefined, { topics: [queue.topic, `${queue.topic}-new`] }), op);
  await once.admin.parked.retry((await parked())[0].id);
  await eventually(async () => expect(await ledger()).toEqual(['b', 'a']));
});
