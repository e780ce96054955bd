import { headers } from '@nats-io/transport-node';
import { natsSource } from 'onceward/nats';
import { expect, test } from 'vitest';
import { expectBacklog } from '../conformance/broker.js';
import { natsHarness } from '../support/brokers/nats.js';
import { setUp, sqliteHarness } from '../support/databases.js';
import { coded, events, eventually, range } from '../support/waiting.js';

const start = async (options) => ({
  ...(await setUp(sqliteHarness)),
  queue: await natsHarness.create(undefined, options),
});

test.each([{ ack_policy: 'all' }, { ack_policy: 'none' }, { max_deliver: 5 }, { headers_only: true }])(
  'a consumer that could lose messages is refused: %o',
  async (consumer) => {
    const { queue, once, define } = await start({ consumer });
    await expect(once.consume(queue.source(), define())).rejects.toMatchObject({
      ...coded('INVALID_OPTION'),
      message: expect.stringContaining(Object.keys(consumer)[0]),
    });
  },
);

test('a wrong token, a missing consumer and missing servers each fail at the start', async () => {
  const { queue, once, define } = await start();
  const op = define();
  await expect(once.consume(queue.source(undefined, { token: 'hunter2' }), op)).rejects.toThrow(/Authorization/);
  await expect(once.consume(queue.source(undefined, { consumer: 'absent' }), op)).rejects.toThrow(/consumer not found/);
  expect(() => natsSource({ stream: 's', consumer: 'c' })).toThrow('needs servers');
});

test('Nats-Msg-Id is the producer’s id, also past the stream’s window, and `max_batch` is kept to', async () => {
  const { queue, once, define, ledger } = await start({
    stream: { duplicate_window: 1e8 },
    consumer: { max_batch: 3 },
  });
  const lost = events('disconnected');
  const send = (id) => queue.client.publish(queue.topic, JSON.stringify({ id }), { msgID: `m${id}` });
  for (const id of range(10)) await send(id);
  await eventually(async () => expect((await send(0)).duplicate).toBe(false));
  await once.consume(queue.source(), define({ key: undefined, orderBy: () => 'one lane' }));
  await expectBacklog(queue, 0);
  expect([await ledger(), lost.seen]).toEqual([range(10).map(String), []]);
});

test('a header that the client has garbled cannot become a key, and a forged overflow stays a header', async () => {
  const { queue, once, define, parked } = await start();
  const parkings = events('parked');
  const forged = headers();
  forged.set('onceward-headers', '{"a":1}');
  forged.set('onceward-time', 'yesterday');
  await queue.client.publish(queue.topic, '{}', { msgID: 'a\uFFFD', headers: forged });
  await once.consume(queue.source(), define({ key: undefined }));
  await parkings.reach(1);
  expect(await parked()).toMatchObject([
    {
      reason: 'keyless',
      timestamp: expect.any(Date),
      headers: { 'inexact.Nats-Msg-Id': 'a\uFFFD', 'onceward-headers': '{"a":1}' },
    },
  ]);
});

test.each([
  ['nobody.listens', /No stream takes the subject/],
  ['two words', /A subject must be/],
  ['$JS.API.INFO', /A subject must be/],
])('a message for the subject %s stays in the outbox', async (topic, reason) => {
  const { queue, once } = await start();
  const [refused, lost] = [events('refused'), events('disconnected')];
  await once.relay(queue.sink());
  await once.publish(topic, {}, { key: 'k' });
  await refused.reach(1);
  expect([refused.seen[0].error.message, lost.seen]).toEqual([expect.stringMatching(reason), []]);
});

test('a header that the client cannot read has its message parked, and the rest go on', async () => {
  const { queue, once, define, ledger, parked } = await start();
  const foreign = headers();
  // As the client of another language may send it.
  foreign.headers.set('Order Id', ['7']);
  await queue.client.publish(queue.topic, '{"id":"a"}', { headers: foreign });
  await queue.publish([{ body: '{"id":"b"}' }]);
  await once.consume(queue.source(), define());
  await expectBacklog(queue, 0);
  expect([await ledger(), await parked()]).toMatchObject([['b'], [{ reason: 'undecodable' }]]);
});

test('the answer of a plain subscriber is no confirmation', async () => {
  const { queue, once } = await start();
  const subject = `${queue.topic}-plain`;
  queue.connection.subscribe(subject, { callback: (_, message) => message.respond('{"ok":true}') });
  await queue.connection.flush();
  const refused = events('refused');
  await once.relay(queue.sink());
  await once.publish(subject, {}, { key: 'k' });
  expect((await refused.reach(1))[0].error.message).toMatch(/No stream takes/);
});
