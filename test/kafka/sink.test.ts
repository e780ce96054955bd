import { describe, expect, test } from 'vitest';
import { expectBacklog } from '../conformance/broker.js';
import { startProxy } from '../servers/proxy.js';
import { kafkaHarness } from '../support/brokers/kafka.js';
import { setUp, sqliteHarness } from '../support/databases.js';
import { events, eventually, range } from '../support/waiting.js';

/** Cuts the connection in place of the next `count` replies to a produce request. */
async function losingReplies(queue) {
  const losses = { toCome: 0, made: 0 };
  // Of the replies that name the topic, only metadata names a host too.
  const proxy = await startProxy(queue.url, () => (chunk, cut) => {
    if (losses.toCome === 0 || !chunk.includes(queue.topic) || chunk.includes('127.0.0.1')) return chunk;
    losses.toCome--;
    losses.made++;
    return void cut();
  });
  return { ...proxy, losses };
}

describe.each(['kafka', 'kafkajs'])('onceward/%s', (kind) => {
  async function start(options) {
    const context = await setUp(sqliteHarness);
    const queue = await kafkaHarness(kind).create(undefined, options);
    const publish = (ids) => Promise.all(ids.map((id) => context.once.publish(queue.topic, { id }, { key: id })));
    const drained = () => eventually(async () => expect(await context.count('onceward_outbox')).toBe(0));
    async function expectDownstream(ids) {
      await context.once.consume(queue.source(), context.define({ key: undefined }));
      await expectBacklog(queue, 0);
      expect((await context.ledger()).map(Number).sort((a, b) => a - b)).toEqual(ids);
    }
    return { ...context, queue, publish, drained, expectDownstream };
  }

  test('a reply that is lost between broker and producer leaves one record in the log', async () => {
    const { queue, once, publish, drained, expectDownstream } = await start({ partitions: 3 });
    const proxy = await losingReplies(queue);
    await publish(range(10));
    proxy.losses.toCome = 1;
    await once.relay(queue.sink(proxy.url));
    await drained();
    await publish(range(10).map((n) => 10 + n));
    await drained();
    expect([proxy.losses.made, await queue.logLength()]).toEqual([1, 20]);
    await expectDownstream(range(20));
    proxy.close();
  });

  test('after a send whose outcome stays unknown, the next records are not taken for its copies', async () => {
    const { queue, expectDownstream } = await start();
    const proxy = await losingReplies(queue);
    const lost = [];
    const connection = await queue.sink(proxy.url).connect((error) => lost.push(error));
    const send = (id) =>
      connection.send({
        id: `m${id}`,
        topic: queue.topic,
        headers: {},
        timestamp: new Date(),
        body: Buffer.from(`{"id":${id}}`),
      });
    proxy.losses.toCome = Infinity;
    await expect(send(0)).rejects.toThrow();
    proxy.losses.toCome = 0;
    await send(1);
    await connection.close();
    expect(lost).toHaveLength(1);
    await expectDownstream([0, 1]);
    proxy.close();
  });

  test('many parallel sends to one partition all arrive, once', async () => {
    const { queue, once, publish, drained, expectDownstream } = await start();
    await once.relay(queue.sink());
    await publish(range(300));
    await drained();
    expect(await queue.logLength()).toBe(300);
    await expectDownstream(range(300));
  });

  test('a missing topic is not created, holds up no other, and is named in the outbox', async () => {
    const { queue, once, publish } = await start();
    const [refused, lost] = [events('refused'), events('disconnected')];
    await once.publish('absent', {}, { key: 'x' });
    await publish(range(5));
    await once.relay(queue.sink());
    await refused.reach(2);
    expect([await queue.logLength(), lost.seen]).toEqual([5, []]);
    expect((await once.admin.outbox.list()).items).toMatchObject([
      { error: { message: expect.stringMatching(/absent: UNKNOWN_TOPIC/) } },
    ]);
  });
});

test('both clients put a key in the same partition, and `topic` renames the destination only', async () => {
  const { once, define, ledger, count } = await setUp(sqliteHarness);
  const queues = [];
  for (const kind of ['kafka', 'kafkajs']) {
    const queue = await kafkaHarness(kind).create(undefined, { partitions: 7 });
    await Promise.all(range(60).map((n) => once.publish(kind, {}, { key: n, orderBy: `account ${n}` })));
    await once.relay(queue.sink(undefined, { topic: () => queue.topic }), { topics: [kind] });
    queues.push(queue);
  }
  await eventually(async () => expect(await count('onceward_outbox')).toBe(0));
  const [first, second] = await Promise.all(
    queues.map(async ({ admin, topic }) =>
      (await admin.fetchTopicOffsets(topic)).sort((a, b) => a.partition - b.partition),
    ),
  );
  expect(first).toEqual(second);
  await once.consume(queues[0].source(), define({ key: undefined }), { decode: (_, { topic }) => ({ id: topic }) });
  await eventually(async () => expect(await ledger()).toEqual(Array(60).fill('kafka')));
});
