import { decodeBody } from 'onceward';
import { describe, expect, test } from 'vitest';
import { expectBacklog, watched } from '../conformance/broker.js';
import { kafkaHarness } from '../support/brokers/kafka.js';
import { setUp, sqliteHarness } from '../support/databases.js';
import { server } from '../support/servers.js';
import { coded, events, eventually, range, signal } from '../support/waiting.js';

const order = (id, more = {}) => ({ body: JSON.stringify({ id }), ...more });

describe.each(['kafka', 'kafkajs'])('onceward/%s', (kind) => {
  const start = async (options) => ({
    ...(await setUp(sqliteHarness)),
    queue: await kafkaHarness(kind).create(undefined, options),
  });
  const bare = (deliver, prefetch = 256) => ({ prefetch, deliver, lost() {}, troubled() {} });

  test('only the finished prefix is committed, while later records go on', async () => {
    const { queue } = await start();
    await queue.publish(range(1000).map((n) => ({ body: String(n) })));
    const [held, lastArrived] = [new Map(), signal()];
    const subscription = await queue.source().subscribe(
      bare(({ body, ack }) => {
        if (['3', '500'].includes(String(body))) held.set(String(body), ack);
        else ack();
        if (String(body) === '999') lastArrived.fire();
      }, 16),
    );
    await lastArrived;
    await expectBacklog(queue, 997);
    held.get('3')();
    await subscription.close();
    expect(await queue.backlog()).toBe(500);
  });

  test('aborted transactions never arrive, however they interleave and wherever a fetch ends', async () => {
    const { queue, once, define, ledger } = await start();
    const [a, b] = await Promise.all(
      ['a', 'b'].map((name) => queue.newProducer({ transactionalId: queue.topic + name, idempotent: true })),
    );
    const write = (transaction, id) =>
      transaction.send({ topic: queue.topic, messages: [{ key: 'k', value: JSON.stringify({ id }) }] });
    const [outer, inner] = [await a.transaction(), await b.transaction()];
    await write(outer, 'aborted last');
    await write(inner, 'aborted first');
    await inner.abort();
    await queue.publish([order('plain', { orderingKey: 'k' })]);
    await outer.abort();
    for (const [id, end] of [
      ['committed', 'commit'],
      ['aborted again', 'abort'],
      ['last', 'commit'],
      ['trailing', 'abort'],
    ]) {
      const transaction = await a.transaction();
      await write(transaction, id);
      await transaction[end]();
    }

    for (const [index, limits] of [{}, { maxBytesPerPartition: 1, groupId: `${queue.topic}-small` }].entries()) {
      const source = watched(queue.source(undefined, limits));
      const consumer = await once.consume(source, define({}, once, `book ${index}`));
      await eventually(async () => expect((await ledger()).slice(index * 3)).toEqual(['plain', 'committed', 'last']));
      // Markers and aborted records are committed over, so the group's lag comes to nothing.
      await expectBacklog(queue, 0);
      await consumer.stop();
      expect(source.delivered).toBe(3);
    }
  });

  test('the gaps that compaction leaves are committed over', async () => {
    const settings = { 'cleanup.policy': 'compact', 'segment.ms': 1, 'min.cleanable.dirty.ratio': 0 };
    const { queue, once, define, ledger } = await start({ settings });
    await queue.publish(range(100).map((n) => order(n, { orderingKey: `k${n % 2}` })));
    let pushes = 0;
    const firstOffset = async () => {
      await queue.publish([order(`push ${pushes++}`, { orderingKey: 'push' })]);
      const arrived = signal();
      const subscription = await queue
        .source(undefined, { groupId: `${queue.topic}-${pushes}` })
        .subscribe(bare(arrived.fire, 1));
      const { body } = await arrived;
      await subscription.close();
      return JSON.parse(body).id;
    };
    await eventually(async () => expect(await firstOffset()).toBe(98));
    await once.consume(queue.source(), define());
    await expectBacklog(queue, 0);
    expect((await ledger()).filter((id) => !id.startsWith('push')).sort()).toEqual(['98', '99']);
  });

  test('a group whose offset has left the log goes on from its start', async () => {
    const { queue, once, define, ledger } = await start();
    await queue.publish(range(10).map((n) => order(n, { orderingKey: 'k' })));
    await queue.admin.setOffsets({
      groupId: queue.topic,
      topic: queue.topic,
      partitions: [{ partition: 0, offset: '2' }],
    });
    await queue.admin.deleteTopicRecords({ topic: queue.topic, partitions: [{ partition: 0, offset: '7' }] });
    await once.consume(queue.source(), define());
    await expectBacklog(queue, 0);
    expect(await ledger()).toEqual(['7', '8', '9']);
  });

  test('a tombstone is parked with advice, and a decoder can make an input of it', async () => {
    const { queue, once, define, ledger, parked } = await start();
    const parkings = events('parked');
    await queue.publish([
      { orderingKey: 'gone', body: null },
      { orderingKey: 'empty', body: '' },
    ]);
    const op = define();
    const first = await once.consume(queue.source(), op);
    await parkings.reach(2);
    await first.stop();
    const tombstone = (await parked()).find(({ orderingKey }) => orderingKey === 'gone');
    expect(tombstone).toMatchObject({
      reason: 'undecodable',
      error: { message: expect.stringContaining('tombstone') },
    });

    const decode = (body, { tombstone, orderingKey }) =>
      tombstone ? { id: `deleted ${orderingKey}` } : decodeBody(body);
    await once.consume(queue.source(), op, { decode });
    for (const { id } of await parked()) await once.admin.parked.retry(id);
    await parkings.reach(3);
    await eventually(async () => expect(await ledger()).toEqual(['deleted gone']));
  });

  test('binary, long and empty record keys all work, and no two share a text', async () => {
    const { queue, once, define, ledger } = await start();
    const keys = [
      Buffer.from([255, 254]),
      Buffer.from([255, 253]),
      'base64://4=',
      Buffer.from([0, 0, 0, 1]),
      'x'.repeat(5000),
      '',
    ];
    await queue.publish(keys.map((orderingKey, n) => order(n, { orderingKey })));
    await once.consume(queue.source(), define({ key: (_, { orderingKey = 'none' }) => orderingKey.slice(0, 99) }));
    await expectBacklog(queue, 0);
    expect((await ledger()).sort()).toEqual(range(6).map(String));
  });

  test('rebalances with records prefetched lose nothing, and keep each key in order', async () => {
    const { queue, once, replica, define, ledger, parked } = await start({ partitions: 4 });
    await queue.publish(range(2000).map((n) => order(n, { orderingKey: `k${n % 20}` })));
    const carryOn = signal();
    const paused = watched(queue.source());
    const decode = (body) => carryOn.then(() => decodeBody(body));
    await once.consume(paused, define(), { prefetch: 200, decode });
    await paused.reach(200);

    const other = replica();
    const op = define({}, other);
    const outcomes = events('outcome');
    const second = await other.consume(queue.source(), op, { prefetch: 10 });
    await outcomes.reach(50);
    await second.stop();
    carryOn.fire();
    await other.consume(queue.source(), op);
    await eventually(async () => expect([await queue.backlog(), await parked()]).toEqual([0, []]));
    const byKey = (ids) => ids.map(Number).sort((a, b) => (a % 20) - (b % 20));
    expect(byKey(await ledger())).toEqual(byKey(range(2000)));
  });

  test('one group may read different topics in different members, each under a name of its own', async () => {
    const { queue, once, define, ledger } = await start({ partitions: 2 });
    const other = await kafkaHarness(kind).create(undefined, { partitions: 2 });
    const op = define();
    const inSameGroup = () => other.source(undefined, { groupId: queue.topic });
    await once.consume(queue.source(), op);
    await expect(once.consume(inSameGroup(), op)).rejects.toThrow('Give each a name of its own');
    await once.consume(inSameGroup(), op, { name: 'other' });
    for (const [name, each] of Object.entries({ a: queue, b: other }))
      await each.publish(range(2).map((partition) => order(name + partition, { partition })));
    await eventually(async () => expect((await ledger()).sort()).toEqual(['a0', 'a1', 'b0', 'b1']));
  });

  test('partitions that are added later are read too', async () => {
    const { queue, once, define, ledger } = await start();
    await once.consume(queue.source(undefined, { metadataMaxAge: 200 }), define());
    await queue.publish([order('before')]);
    await expectBacklog(queue, 0);
    await queue.admin.createPartitions({ topicPartitions: [{ topic: queue.topic, count: 2 }] });
    const producer = await queue.newProducer({ metadataMaxAge: 1 });
    await eventually(async () => {
      expect(
        await producer.send({ topic: queue.topic, messages: [{ partition: 1, value: order('after').body }] }),
      ).toHaveLength(1);
    });
    await eventually(async () => expect(await ledger()).toEqual(['before', 'after']));
  });

  test('a password goes through the client’s options, and a wrong one or a missing topic fails at the start', async () => {
    const { queue, once, define, ledger } = await start();
    const op = define();
    const { saslUrl } = server('kafka');
    const login = (password) => ({
      sasl: { mechanism: kind === 'kafka' ? 'PLAIN' : 'plain', username: 'tester', password },
    });
    const refused = (text) => ({ ...coded('BROKER_UNAVAILABLE'), message: expect.stringMatching(text) });
    await expect(once.consume(queue.source(saslUrl, login('hunter2')), op)).rejects.toMatchObject(
      refused(/authentication failed/i),
    );
    await expect(once.consume(queue.source(undefined, { topics: ['absent'] }), op)).rejects.toMatchObject(
      refused(/topic/),
    );
    await once.consume(queue.source(saslUrl, login('s3cret')), op);
    await once.relay(queue.sink(saslUrl, login('s3cret')));
    await once.publish(queue.topic, { id: 'a' }, { key: 'a' });
    await eventually(async () => expect(await ledger()).toEqual(['a']));
  });
});
