import { sequence } from 'onceward';
import { expect, test } from 'vitest';
import { startProxy } from '../servers/proxy.js';
import { testIf } from '../support/capabilities.js';
import { setUp, sqliteHarness } from '../support/databases.js';
import { MODES } from '../support/modes.js';
import { coded, events, eventually, range, signal } from '../support/waiting.js';
import { superviseWorker } from '../support/workers.js';

// What every broker's source must do. `harness.create()` gives an empty queue for one test:
//   url               the broker's address, for a proxy to stand in front of
//   source(url?)      a source on the queue
//   sink(url?)        a sink, for which `topic` leads to the queue
//   worker            what test/support/worker.ts needs to consume it
//   publish(messages) resolves on the broker's confirmation
//   backlog()         the messages that no consumer has in hand
//   consumers()       how many are subscribed, or still hold messages

export async function backlogOnceGone(queue) {
  await eventually(async () => expect(await queue.consumers()).toBe(0));
  return queue.backlog();
}

/** The same source, with a signal for when its broker has stopped delivering. */
function watched(source) {
  const woundDown = signal();
  async function subscribe(receiver) {
    const subscription = await source.subscribe(receiver);
    return { ...subscription, windDown: () => subscription.windDown().then(woundDown.fire) };
  }
  return { ...source, subscribe, woundDown };
}

export function brokerConformance(harness) {
  async function start(mode) {
    const context = { ...(await setUp(sqliteHarness, mode)), queue: await harness.create() };
    const { queue, once, book } = context;
    const [started, finish] = [signal(), signal()];
    async function handle(m, { tx }) {
      started.fire();
      await finish;
      await book(tx, m.id);
    }
    return {
      ...context,
      started,
      finish,
      gated: context.define({ handle, orderBy: () => 'one lane' }, once, 'gated'),
      send: (ids) => queue.publish(ids.map((id) => ({ body: JSON.stringify({ id }) }))),
      /** Whatever was not acknowledged is back in the queue once its consumer has gone. */
      expectAllAcknowledged: async (consumer) => {
        await consumer.stop();
        expect(await backlogOnceGone(queue)).toBe(0);
      },
    };
  }

  test.each(MODES)('both kinds of duplicate have one effect, in %s mode', async (mode) => {
    const { queue, once, define, ledger, expectAllAcknowledged } = await start(mode);
    const outcomes = events('outcome');
    const messages = range(300).map((id) => ({ id: `m${id}`, body: JSON.stringify({ id }) }));
    await queue.publish([...messages, ...messages, ...messages.map(({ id, body }) => ({ id: `${id} again`, body }))]);
    const consumer = await once.consume(queue.source(), define({ orderBy: () => 'one lane' }));
    await outcomes.reach(900);
    expect(await ledger()).toEqual(range(300).map(String));
    await expectAllAcknowledged(consumer);
  });

  test('the id, headers, timestamp and bytes arrive as they were sent', async () => {
    const { queue, once } = await start();
    const arrived = signal();
    const sent = { id: 'm-ü', headers: { tenant: 'tü' }, timestamp: new Date(1.7e12), body: Buffer.from(range(256)) };
    const key = (body, { id, headers, timestamp }) => {
      arrived.fire({ id, headers, timestamp, body });
      return id;
    };
    await once.consume(queue.source(), once.atomic('raw', { key, handle() {} }), { decode: (body) => body });
    await queue.publish([sent]);
    expect(await arrived).toEqual(sent);
  });

  test('without `key` the producer’s id is the key, and the broker’s own never is', async () => {
    const { queue, once, define, ledger, parked, expectAllAcknowledged } = await start();
    const [outcomes, parkings] = [events('outcome'), events('parked')];
    const consumer = await once.consume(queue.source(), define({ key: undefined }));
    const body = '{"id":"same body"}';
    await queue.publish([{ id: '1', body }, { id: '2', body }, { id: '1', body }, { body }]);
    await Promise.all([outcomes.reach(3), parkings.reach(1)]);
    expect([await ledger(), await parked()]).toMatchObject([['same body', 'same body'], [{ reason: 'keyless' }]]);
    await expectAllAcknowledged(consumer);
  });

  test('no more than `prefetch` are in hand, and stopping finishes all of those', async () => {
    const { queue, once, gated, send, finish, ledger } = await start();
    await send(range(500));
    const source = watched(queue.source());
    const consumer = await once.consume(source, gated, { prefetch: 200 });
    await eventually(async () => expect(await queue.backlog()).toBe(300));
    const stopping = consumer.stop();
    await source.woundDown;
    finish.fire();
    await stopping;
    expect([await ledger(), await backlogOnceGone(queue)]).toEqual([range(200).map(String), 300]);
  });

  test('a stop that runs out of time leaves the rest to the next consumer, in order', async () => {
    const { queue, once, gated, send, started, finish, ledger, expectAllAcknowledged } = await start();
    await send(range(50));
    const source = watched(queue.source());
    const first = await once.consume(source, gated);
    await started;
    const stopping = first.stop({ timeout: 1 });
    await source.woundDown;
    // Timers fire in the order in which they fall due, so this one comes after the stop's.
    await new Promise((resolve) => setTimeout(resolve, 2));
    finish.fire();
    await stopping;
    expect(await ledger()).toEqual(['0']);

    const second = await once.consume(queue.source(), gated);
    await eventually(async () => expect(await ledger()).toEqual(range(50).map(String)));
    await expectAllAcknowledged(second);
  });

  test('after a reconnect in mid-handler, nothing is acknowledged on the wrong connection', async () => {
    const { queue, once, gated, send, started, finish, ledger, parked, expectAllAcknowledged } = await start();
    const proxy = await startProxy(queue.url);
    const [lost, back, outcomes] = [events('disconnected'), events('reconnected'), events('outcome')];
    await send(range(5));
    const consumer = await once.consume(queue.source(proxy.url), gated);
    await started;
    await eventually(async () => expect(await queue.backlog()).toBe(0));
    proxy.cutAll();
    await back.reach(1);
    await send([5]);
    finish.fire();
    await outcomes.reach(6 + 5);
    expect([await ledger(), await parked()]).toEqual([range(6).map(String), []]);
    await expectAllAcknowledged(consumer);
    // An unknown delivery tag would have cost a second connection.
    expect(lost.seen).toMatchObject([{ from: 'broker' }]);
    proxy.close();
  });

  test('it keeps trying while the broker is away, and can be stopped meanwhile', async () => {
    const { queue, once, define, send, ledger } = await start();
    const proxy = await startProxy(queue.url);
    const [lost, outcomes] = [events('disconnected'), events('outcome')];
    const consumer = await once.consume(queue.source(proxy.url), define());
    proxy.set('down');
    await lost.reach(2);
    await send(['a']);
    proxy.set('up');
    await outcomes.reach(1);
    expect(await ledger()).toEqual(['a']);
    proxy.set('silent');
    await consumer.stop();
    proxy.close();
  });

  test('a broker that cannot be reached at the start is an error', async () => {
    const { queue, once, define } = await start();
    const proxy = await startProxy(queue.url);
    proxy.set('down');
    await expect(once.consume(queue.source(proxy.url), define())).rejects.toMatchObject(coded('BROKER_UNAVAILABLE'));
    proxy.close();
  });

  test('what a relay publishes arrives as plain JSON, with its id, headers and numbers', async () => {
    const { queue, once } = await start();
    const arrived = signal();
    const key = (body, delivery) => {
      arrived.fire({ ...delivery, body });
      return delivery.id;
    };
    await once.consume(queue.source(), once.atomic('raw', { key, handle() {} }), { decode: String });
    await once.relay(queue.sink());
    const id = await once.publish(
      queue.topic,
      { n: 2n ** 60n },
      { key: 'k', orderBy: 'acct', headers: { trace: 'tü' } },
    );
    expect(await arrived).toMatchObject({
      id,
      topic: queue.topic,
      body: `{"n":${2n ** 60n}}`,
      timestamp: expect.any(Date),
      headers: { trace: 'tü', 'onceward-sequence': '1', 'onceward-producer': expect.any(String) },
    });
  });

  test('outages between a relay and its broker lose nothing, keep the order, and count against no message', async () => {
    const { queue, once, define, book, count, ledger } = await start('group');
    const proxy = await startProxy(queue.url);
    const [refused, back, applied] = [
      events('refused'),
      events('reconnected'),
      events('outcome', (e) => e.operation === 'book' && e.status === 'applied'),
    ];
    await once.consume(
      queue.source(),
      define({ key: undefined, guard: sequence.ofProducer({ start: 'first' }), handle: (m, { tx }) => book(tx, m.id) }),
    );
    await Promise.all(range(900).map((id) => once.publish(queue.topic, { id }, { key: id, orderBy: id % 3 })));
    await once.relay(queue.sink(proxy.url));
    for (const outage of range(3)) {
      await applied.reach(applied.seen.length + 1);
      proxy.cutAll();
      await once.publish(queue.topic, { id: 900 + outage }, { key: 900 + outage, orderBy: outage });
      await back.reach(outage + 1);
      await once.publish(queue.topic, { id: `after ${outage}` }, { key: `after ${outage}`, orderBy: 'other' });
    }
    await applied.reach(906);
    await eventually(async () => expect(await count('onceward_outbox')).toBe(0));
    const booked = await ledger();
    for (const lane of range(3)) {
      expect(booked.filter((id) => id % 3 === lane).map(Number)).toEqual(range(903).filter((id) => id % 3 === lane));
    }
    expect(refused.seen).toEqual([]);
    proxy.close();
  });

  // Together they kill more often than the broker's limit of deliveries, past which it drops a message.
  testIf(harness.capabilities.limitsDeliveries)(
    'messages that kill their handler or their decoder are parked, and no neighbour is lost',
    async () => {
      const { queue, address, ledger, parked } = await start();
      const killers = range(6).map((n) => ({ id: `killer ${n}`, trouble: 'kills' }));
      const orders = [{ id: 'o0' }, ...killers, ...range(20).map((n) => ({ id: `o${n + 1}` }))];
      const bodies = orders.map((order) => JSON.stringify(order)).toSpliced(12, 0, 'kills its decoder');
      await queue.publish(bodies.map((body) => ({ body })));
      const supervisor = superviseWorker({ address, ...queue.worker });
      await eventually(async () => {
        expect((await parked()).map(({ reason, state }) => `${reason} ${state}`)).toEqual(
          Array(7).fill('crashed parked'),
        );
      }, 200_000);
      expect((await ledger()).sort()).toEqual(
        range(21)
          .map((n) => `o${n}`)
          .sort(),
      );
      expect(supervisor.deaths).toBeGreaterThan(20);
    },
    220_000,
  );
}
