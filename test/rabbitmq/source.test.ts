import { readFileSync } from 'node:fs';
import { inspect } from 'node:util';
import { credentials } from 'amqplib';
import { rabbitSource } from 'onceward/rabbitmq';
import { expect, test } from 'vitest';
import { expectBacklog } from '../conformance/broker.js';
import { rabbitHarness } from '../support/brokers/rabbit.js';
import { setUp, sqliteHarness } from '../support/databases.js';
import { server } from '../support/servers.js';
import { coded, events, range, signal } from '../support/waiting.js';

const start = async () => ({ ...(await setUp(sqliteHarness)), queue: await rabbitHarness('classic').create() });

test('TLS and credentials go through the socket options', async () => {
  const { queue, once, define, ledger } = await start();
  const { tlsUrl: url, certificate } = server('rabbit');
  const op = define();
  const consume = (socketOptions) => once.consume(rabbitSource({ url, queue: queue.name, socketOptions }), op);
  const trusted = { ca: [readFileSync(certificate)], credentials: credentials.plain('tester', 's3cret') };
  await expect(consume({ credentials: trusted.credentials })).rejects.toThrow(/self-signed certificate/);
  await expect(consume({ ca: trusted.ca })).rejects.toThrow(/ACCESS.REFUSED/);

  const outcomes = events('outcome');
  await consume(trusted);
  await queue.publish([{ body: '{"id":"a"}' }]);
  await outcomes.reach(1);
  expect(await ledger()).toEqual(['a']);
});

test('a missing queue or a wrong password fails at the start, and the password is not shown', async () => {
  const { queue, once, define } = await start();
  const op = define();
  await expect(once.consume(rabbitSource({ url: queue.url, queue: 'absent' }), op)).rejects.toMatchObject({
    ...coded('BROKER_UNAVAILABLE'),
    message: expect.stringContaining("no queue 'absent'"),
  });
  const error = await once.consume(queue.source(queue.url.replace('s3cret', 'hunter2')), op).catch((thrown) => thrown);
  expect(error).toMatchObject(coded('BROKER_UNAVAILABLE'));
  expect(inspect(error)).not.toContain('hunter2');
  expect(() => rabbitSource({ url: undefined, queue: 'q' })).toThrow('needs a url');
});

test('when the queue is deleted, `setup` declares it again', async () => {
  const { queue, once, define, ledger } = await start();
  const setup = (channel) =>
    channel.assertQueue(queue.name, { durable: true, arguments: { 'x-queue-type': 'classic' } });
  const [back, outcomes] = [events('reconnected'), events('outcome')];
  await once.consume(rabbitSource({ url: queue.url, queue: queue.name, setup }), define());
  await queue.channel.deleteQueue(queue.name);
  await back.reach(1);
  await queue.publish([{ body: '{"id":"a"}' }]);
  await outcomes.reach(1);
  expect(await ledger()).toEqual(['a']);
});

test('headers arrive as text, and one that amqplib garbles cannot become a key', async () => {
  const { queue, once, define, parked } = await start();
  const parkings = events('parked');
  await once.consume(queue.source(), define({ key: (_, { headers }) => headers.order }));
  const headers = {
    order: { '!': 'long', value: 9007199254740993n },
    count: 3,
    text: Buffer.from('bytes'),
    binary: Buffer.from([255, 254]),
    table: { a: true },
  };
  const sentAt = 1_700_000_000_123;
  queue.channel.sendToQueue(queue.name, Buffer.from('{}'), {
    headers,
    type: 'placed',
    messageId: '\uFFFD',
    timestamp: sentAt,
  });
  await parkings.reach(1);
  const [message] = await parked();
  expect(message).toMatchObject({
    reason: 'keyless',
    messageId: undefined,
    topic: queue.name,
    timestamp: new Date(sentAt),
  });
  expect(message.headers).toEqual({
    'inexact.order': '9007199254740992',
    count: '3',
    text: 'bytes',
    binary: 'base64://4=',
    table: '{"a":true}',
    'amqp.type': 'placed',
    'inexact.amqp.messageId': '\uFFFD',
  });
});

test.each(['classic', 'quorum'])(
  'a single active consumer that stops is not overtaken by the next (%s)',
  async (type) => {
    const { queue, once, replica, define, book, ledger } = await start();
    const name = `${queue.name}-single`;
    await queue.channel.assertQueue(name, { arguments: { 'x-queue-type': type, 'x-single-active-consumer': true } });
    const source = rabbitSource({ url: queue.url, queue: name });
    const [started, carryOn] = [signal(), signal()];
    // The first consumer is held before its transaction, so that the store's lock does not keep the order for it.
    const decode = (body) => {
      started.fire();
      return carryOn.then(() => JSON.parse(body));
    };
    const definition = { orderBy: () => 'one lane', handle: (m, { tx }) => book(tx, m.id) };
    const first = await once.consume(source, define(definition), { prefetch: 10, decode });
    const standby = replica();
    await standby.consume(source, define(definition, standby));
    const outcomes = events('outcome');
    for (const id of range(30)) queue.channel.sendToQueue(name, Buffer.from(JSON.stringify({ id })));
    await Promise.all([queue.channel.waitForConfirms(), started]);
    const stopping = first.stop();
    // Round trips through the queue, in which a hand-over would have taken place.
    for (const _ of range(20)) await queue.channel.checkQueue(name);
    carryOn.fire();
    await Promise.all([stopping, outcomes.reach(30)]);
    expect(await ledger()).toEqual(range(30).map(String));
  },
);

test('later acknowledgements never cover a message that is unfinished', async () => {
  const queue = await rabbitHarness('classic').create();
  await queue.publish(range(500).map((n) => ({ body: String(n) })));
  const lastArrived = signal();
  function deliver({ body, ack }) {
    if (!['0', '7', '300'].includes(String(body))) ack();
    if (String(body) === '499') lastArrived.fire();
  }
  const subscription = await queue.source().subscribe({ prefetch: 16, deliver, lost() {}, ended() {} });
  await lastArrived;
  await subscription.close();
  await expectBacklog(queue, 3);
  const left = await Promise.all(range(3).map(() => queue.channel.get(queue.name)));
  expect(left.map(({ content }) => String(content))).toEqual(['0', '7', '300']);
});
