import { rabbitSink } from 'onceward/rabbitmq';
import { expect, test } from 'vitest';
import { startProxy } from '../servers/proxy.js';
import { rabbitHarness } from '../support/brokers/rabbit.js';
import { setUp, sqliteHarness } from '../support/databases.js';
import { coded, events, eventually, range } from '../support/waiting.js';

async function start() {
  const context = await setUp(sqliteHarness);
  const queue = await rabbitHarness('classic').create();
  const exchange = `${queue.name}-exchange`;
  const setup = (channel) => channel.assertExchange(exchange, 'topic');
  await setup(queue.channel);
  const bind = (topic, name = queue.name) => queue.channel.bindQueue(name, exchange, topic);
  await bind('routed');
  const unsent = (...expected) =>
    eventually(async () => expect((await context.once.admin.outbox.list()).items).toMatchObject(expected));
  return { ...context, queue, bind, unsent, sink: rabbitSink({ url: queue.url, exchange, setup }) };
}

const failing = (text) => ({ state: 'failing', error: { message: expect.stringContaining(text) } });

test('an unroutable message stays unsent and says so, until a queue is bound', async () => {
  const { once, queue, bind, sink, unsent } = await start();
  await once.relay(sink);
  const id = await once.publish('unbound', 1, { key: 1, orderBy: 'a' });
  await once.publish('unbound', 2, { key: 2, orderBy: 'a' });
  await once.publish('routed', 3, { key: 3, orderBy: 'a' });
  await unsent(failing('NO_ROUTE'), { state: 'held' });
  await bind('unbound');
  await unsent();
  const received = [];
  for (const _ of range(3)) received.push(await queue.channel.get(queue.name, { noAck: true }));
  expect(received.map(({ content }) => String(content))).toEqual(['3', '1', '2']);
  expect(received[1]).toMatchObject({
    fields: { routingKey: 'unbound' },
    properties: { messageId: id, deliveryMode: 2, contentType: 'application/json' },
  });
});

test('a message that a full queue refuses stays unsent', async () => {
  const { once, queue, bind, sink, unsent } = await start();
  const full = `${queue.name}-full`;
  await queue.channel.assertQueue(full, { maxLength: 1, overflow: 'reject-publish' });
  await bind('small', full);
  for (const key of [1, 2]) await once.publish('small', key, { key, orderBy: 'a' });
  await once.relay(sink);
  await unsent({ ...failing('may be full'), sequence: 2 });
});

test('a message for which the broker closes the channel fails alone', async () => {
  const { once, queue, sink, unsent } = await start();
  await Promise.all(range(50).map((key) => once.publish('routed', key === 20 ? 'x'.repeat(2 ** 20) : key, { key })));
  await once.relay(sink);
  await unsent({ ...failing('max size'), bytes: 2 ** 20 + 2 });
  const received = new Set();
  await queue.channel.consume(queue.name, ({ content }) => received.add(String(content)), { noAck: true });
  await eventually(() => expect(received.size).toBe(49));
});

test('a missing exchange fails at the start', async () => {
  const { once, queue } = await start();
  await expect(once.relay(rabbitSink({ url: queue.url, exchange: 'absent' }))).rejects.toMatchObject({
    ...coded('BROKER_UNAVAILABLE'),
    message: expect.stringContaining("no exchange 'absent'"),
  });
});

test('a broker that stops answering is an outage, and counts against no message', async () => {
  const { once, queue, unsent } = await start();
  const proxy = await startProxy(queue.url);
  const [lost, refused] = [events('disconnected'), events('refused')];
  await once.relay(queue.sink(proxy.url), { timeout: '1s' });
  proxy.set('silent');
  await once.publish(queue.topic, 1, { key: 1 });
  expect(await lost.reach(1)).toMatchObject([
    { from: 'broker', error: { message: expect.stringContaining('No confirmation') } },
  ]);
  proxy.set('up');
  await unsent();
  expect([refused.seen, await queue.backlog()]).toEqual([[], 1]);
  proxy.close();
});
