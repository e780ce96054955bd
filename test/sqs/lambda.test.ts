import { pgStore } from 'onceward/pg';
import { sqsHandler } from 'onceward/sqs';
import { expect, test } from 'vitest';
import { startProxy } from '../servers/proxy.js';
import { newPool, pgHarness, setUp, sqliteHarness } from '../support/databases.js';
import { coded, eventually, signal } from '../support/waiting.js';

/** In the shape that Lambda gives it. A group is the id's first letter. */
const event = (ids, { queue = 'orders', receives = 1 } = {}) => ({
  Records: ids.map((id) => ({
    messageId: `sqs ${id}`,
    receiptHandle: `receipt ${receives}`,
    body: id === 'broken' ? '{' : JSON.stringify({ id }),
    attributes: { ApproximateReceiveCount: String(receives), SentTimestamp: '1798000000000', MessageGroupId: id[0] },
    messageAttributes: {
      tenant: { stringValue: 'acme', stringListValues: [], binaryListValues: [], dataType: 'String' },
      bytes: { binaryValue: '//4=', stringListValues: [], binaryListValues: [], dataType: 'Binary' },
    },
    eventSource: 'aws:sqs',
    eventSourceARN: `arn:aws:sqs:us-east-1:000000000000:${queue}`,
  })),
});
const listing = (...ids) => ({ batchItemFailures: ids.map((id) => ({ itemIdentifier: `sqs ${id}` })) });

async function start(options = { retry: { minDelay: '1h' } }) {
  const context = await setUp(sqliteHarness);
  const failing = new Set();
  async function handle(m, { tx }) {
    if (failing.has(m.id)) throw new Error('not now');
    await context.book(tx, m.id);
  }
  return { ...context, failing, handler: sqsHandler(context.once, context.define({ handle }), options) };
}

test('only failures are listed, a broken message is parked, and a redelivery settles the rest', async () => {
  const { handler, failing, ledger, parked } = await start();
  failing.add('a1');
  expect(await handler(event(['a1', 'a2', 'broken', 'a2']))).toEqual(listing('a1'));
  expect(await ledger()).toEqual(['a2']);
  failing.clear();
  expect(await handler(event(['a1', 'a2'], { receives: 2 }))).toEqual(listing());
  expect([await ledger(), await parked()]).toMatchObject([
    ['a2', 'a1'],
    [{ reason: 'undecodable', consumer: 'sqs:orders', headers: { tenant: 'acme', bytes: 'base64://4=' } }],
  ]);
});

test('in a FIFO group 1, 2, 3 whose first fails, all three are listed, and none overtakes', async () => {
  const { handler, failing, ledger, parked } = await start();
  const queue = 'orders.fifo';
  failing.add('a1');
  expect(await handler(event(['a1', 'b1', 'a2', 'a3'], { queue }))).toEqual(listing('a1', 'a2', 'a3'));
  expect(await handler(event(['a1', 'a2', 'a3'], { queue, receives: 2 }))).toEqual(listing('a1', 'a2', 'a3'));
  failing.clear();
  expect(await handler(event(['a1', 'a2', 'a3'], { queue, receives: 3 }))).toEqual(listing());
  expect([await ledger(), await parked()]).toEqual([['b1', 'a1', 'a2', 'a3'], []]);
});

test('if the trigger ignores the list, a later invocation still runs what failed, even one without records', async () => {
  const { handler, failing, ledger, parked } = await start({
    name: 'sqs:orders',
    retry: { minDelay: 200, maxDelay: 200 },
  });
  failing.add('a1');
  await handler(event(['a1']));
  failing.clear();
  const [{ retryAt }] = await parked();
  await eventually(() => expect(Date.now()).toBeGreaterThan(retryAt.getTime() + 1200));
  expect(await ledger(), 'nothing runs between invocations').toEqual([]);
  expect(await handler({})).toEqual(listing());
  expect([await ledger(), await parked()]).toEqual([['a1'], []]);
});

test('a message that keeps failing is left to the store in the end', async () => {
  const { handler, failing, parked } = await start();
  failing.add('a1');
  expect(await handler(event(['a1'], { receives: 20 }))).toEqual(listing());
  expect(await parked()).toMatchObject([{ state: 'retrying' }]);
});

test('when time runs out it throws, so that nothing unsettled is deleted', async () => {
  const { once, define, book, ledger } = await setUp(sqliteHarness);
  const [started, finish] = [signal(), signal()];
  async function handle(m, { tx }) {
    started.fire();
    await finish;
    await book(tx, m.id);
  }
  const handler = sqsHandler(once, define({ handle }));
  const batch = event(['a1', 'a2'], { queue: 'orders.fifo' });
  const invocation = handler(batch, { getRemainingTimeInMillis: () => 400 });
  await started;
  // Timers fire in the order in which they fall due.
  setTimeout(() => setTimeout(finish.fire, 5), 400);
  await expect(invocation).rejects.toMatchObject(coded('BATCH_UNFINISHED'));
  expect(await handler(batch)).toEqual(listing());
  expect(await ledger()).toEqual(['a1', 'a2']);
});

test('when the store goes down it throws without waiting for it', async () => {
  const { url, replica, define, book, ledger } = await setUp(pgHarness());
  const proxy = await startProxy(url);
  const once = replica({ store: pgStore(newPool(proxy.url)) });
  let outages = 1;
  async function handle(m, { tx }) {
    if (outages-- > 0) proxy.set('down');
    await book(tx, m.id);
  }
  const handler = sqsHandler(once, define({ handle }, once));
  await expect(handler(event(['a1']))).rejects.toMatchObject(coded('BATCH_UNFINISHED'));
  proxy.set('up');
  expect(await handler(event(['a1'], { receives: 2 }))).toEqual(listing());
  expect(await ledger()).toEqual(['a1']);
  proxy.close();
});

test('a message that always costs its connection is parked like any other failure', async () => {
  const { once, define, parked } = await setUp(pgHarness());
  const handler = sqsHandler(
    once,
    define({ handle: (_, { tx }) => tx.query('select pg_terminate_backend(pg_backend_pid())') }),
  );
  expect(await handler(event(['a1']))).toEqual(listing('a1'));
  expect(await parked()).toMatchObject([{ reason: 'failed' }]);
});

test('an event of another kind is refused', async () => {
  const { handler } = await start();
  await expect(handler({ Records: [{ EventSource: 'aws:sns' }] })).rejects.toMatchObject(coded('INVALID_INPUT'));
  await expect(handler({})).rejects.toThrow(/without records, name must be/);
});
