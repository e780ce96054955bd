import { ReceiveMessageCommand } from '@aws-sdk/client-sqs';
import { sqsSink, sqsSource } from 'onceward/sqs';
import { expect, test } from 'vitest';
import { expectBacklog, watched } from '../conformance/broker.js';
import { sqsHarness } from '../support/brokers/sqs.js';
import { setUp, sqliteHarness } from '../support/databases.js';
import { coded, events, eventually, range } from '../support/waiting.js';

const start = async (type, options) => ({
  ...(await setUp(sqliteHarness, 'group', options)),
  queue: await sqsHarness(type).create(),
});

/** The server fails no entry on request, so this takes `shouldFail`'s entries out, and answers for them as SQS would. */
function failEntries(client, command, shouldFail) {
  const sizes = [];
  client.middlewareStack.add(
    (next, { commandName }) =>
      async (args) => {
        if (commandName !== command) return next(args);
        const { Entries } = args.input;
        sizes.push(Entries.length);
        const failing = Entries.slice(1).flatMap((entry) =>
          ((fault) => (fault ? [{ Id: entry.Id, ...fault }] : []))(shouldFail()),
        );
        const passing = Entries.filter((entry) => !failing.some(({ Id }) => Id === entry.Id));
        const result = await next({ ...args, input: { ...args.input, Entries: passing } });
        result.output.Failed = failing;
        return result;
      },
    { step: 'initialize' },
  );
  return sizes;
}

const firstTimes = (count, fault) => {
  let left = count;
  return () => left-- > 0 && fault;
};

test('deletions go in batches, and an entry that fails is tried again before its message comes back', async () => {
  const { queue, once, define } = await start('standard');
  await queue.publish(range(100).map((id) => ({ body: JSON.stringify({ id }) })));
  const sizes = failEntries(
    queue.client,
    'DeleteMessageBatchCommand',
    firstTimes(15, { Code: 'InternalError', SenderFault: false }),
  );
  const source = watched(sqsSource({ client: queue.client, queueUrl: queue.address.queueUrl, visibility: '1h' }));
  await once.consume(source, define());
  await expectBacklog(queue, 0);
  expect([source.delivered, sizes.reduce((a, b) => a + b), Math.max(...sizes)]).toEqual([100, 115, 10]);
});

test('a deletion that is refused is logged, and its message has one effect all the same', async () => {
  const warnings = [];
  const logger = { info() {}, error() {}, warn: (fields) => warnings.push(fields.error.code) };
  const { queue, once, define, ledger } = await start('standard', { logger });
  await queue.publish(range(30).map((id) => ({ body: JSON.stringify({ id }) })));
  failEntries(
    queue.client,
    'DeleteMessageBatchCommand',
    firstTimes(1, { Code: 'ReceiptHandleIsInvalid', SenderFault: true }),
  );
  const source = watched(sqsSource({ client: queue.client, queueUrl: queue.address.queueUrl, visibility: '2s' }));
  await once.consume(source, define());
  await expectBacklog(queue, 0);
  expect([source.delivered, (await ledger()).length, warnings]).toEqual([31, 30, ['ReceiptHandleIsInvalid']]);
});

test('an entry that fails in a batch of sends is sent again, and the rest are not', async () => {
  const { queue, once, count } = await start('standard');
  const refused = events('refused');
  await Promise.all(range(30).map((id) => once.publish('t', { id }, { key: id })));
  failEntries(queue.client, 'SendMessageBatchCommand', firstTimes(4, { Code: 'InternalError', SenderFault: false }));
  await once.relay(sqsSink({ client: queue.client, queueUrl: queue.address.queueUrl }));
  await eventually(async () => expect(await count('onceward_outbox')).toBe(0));
  expect([refused.seen.length, await queue.backlog()]).toEqual([4, 30]);
});

test('on a FIFO queue the message id deduplicates, equal bodies do not, and any `orderBy` value makes a group', async () => {
  const { queue, once } = await start('fifo');
  const orders = ['account-7', 'two words', 'x'.repeat(200), ['a', 'b'], undefined];
  const ids = [];
  for (const [key, orderBy] of orders.entries()) ids.push(await once.publish('t', {}, { key, orderBy }));
  await once.relay(queue.sink());
  await expectBacklog(queue, 5);
  const command = new ReceiveMessageCommand({
    QueueUrl: queue.address.queueUrl,
    MaxNumberOfMessages: 10,
    MessageSystemAttributeNames: ['All'],
  });
  const groups = new Map(
    (await queue.client.send(command)).Messages.map(({ Attributes: a }) => [
      a.MessageDeduplicationId,
      a.MessageGroupId,
    ]),
  );
  const digest = expect.stringMatching(/^[0-9a-f]{32}$/);
  expect(ids.map((id) => groups.get(id))).toEqual(['account-7', digest, digest, '["a","b"]', ids[4]]);
});

test('a missing queue fails at the start, or with a function stays in the outbox', async () => {
  const { queue, once, define } = await start('standard');
  const absent = queue.address.queueUrl.replace(/[^/]+$/, 'absent');
  await expect(once.consume(queue.source(undefined, { queueUrl: absent }), define())).rejects.toMatchObject(
    coded('BROKER_UNAVAILABLE'),
  );
  const refused = events('refused');
  await once.relay(
    queue.sink(undefined, { queueUrl: (topic) => (topic === 'lost' ? absent : queue.address.queueUrl) }),
  );
  await Promise.all(['lost', 'found'].map((topic) => once.publish(topic, {}, { key: 'k' })));
  expect(await refused.reach(1)).toMatchObject([{ topic: 'lost' }]);
  await expectBacklog(queue, 1);
});
