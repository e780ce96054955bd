import { sequence } from 'onceward';
import { expect, test } from 'vitest';
import { startProxy } from '../servers/proxy.js';
import { testIf } from '../support/capabilities.js';
import { setUp, sqliteHarness } from '../support/databases.js';
import { MODES } from '../support/modes.js';
import { coded, events, eventually, range, signal } from '../support/waiting.js';
import { startWorker, superviseWorker } from '../support/workers.js';

// What every broker's source and sink must do. `harness.create()` gives an empty queue for one test:
//   url               the broker's address, for a proxy to stand in front of
//   source(url?)      a source on the queue
//   sink(url?)        a sink, for which `topic` leads to the queue
//   address           what test/support/open-broker.ts makes those of
//   publish(messages) resolves on the broker's confirmation
//   backlog()         the unacknowledged messages; RabbitMQ leaves out those that are in hand
//   consumers()       on RabbitMQ, how many are subscribed or still hold messages

export async function expectBacklog(queue, count) {
  await eventually(async () => expect((await queue.consumers?.()) ?? 0).toBe(0));
  await eventually(async () => expect(await queue.backlog()).toBe(count), 10_000);
}

/** The same source, which counts its deliveries and has a signal for when its broker has stopped delivering. */
export function watched(source) {
  const spy = { ...source, subscribe, woundDown: signal(), delivered: 0 };
  async function subscribe(receiver) {
    function deliver(delivery) {
      spy.delivered++;
      receiver.deliver(delivery);
    }
    const subscription = await source.subscribe({ ...receiver, deliver });
    return { windDown: () => subscription.windDown().then(spy.woundDown.fire), close: () => subscription.close() };
  }
  spy.reach = (count) => eventually(() => expect(spy.delivered).toBe(count));
  return spy;
}

export function brokerConformance(harness) {
  const { keepsOrder, carriesBytes, hasOrderingKeys, needsKeepAlive } = harness.capabilities;
  const arranged = (entries) => (keepsOrder ? entries : entries.toSorted((a, b) => a - b));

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
      ledger: async () => arranged(await context.ledger()),
      started,
      finish,
      gated: context.define({ handle, orderBy: () => 'one lane' }, once, 'gated'),
      send: (ids) => queue.publish(ids.map((id) => ({ body: JSON.stringify({ id }) }))),
      /** Whatever was not acknowledged is back in the queue once its consumer has gone. */
      expectAllAcknowledged: async (consumer) => {
        await consumer.stop();
        await expectBacklog(queue, 0);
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
    const body = Buffer.from(carriesBytes ? range(256) : 'tëxt 💶');
    const sent = { id: 'm-ü', headers: { tenant: 'tü' }, timestamp: new Date(1.7e12), body };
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
    await source.reach(200);
    const stopping = consumer.stop();
    await source.woundDown;
    finish.fire();
    await stopping;
    expect(source.delivered).toBe(200);
    expect(await ledger()).toEqual(keepsOrder ? range(200).map(String) : expect.objectContaining({ length: 200 }));
    await expectBacklog(queue, 300);
  });

  test('a stop that runs out of time leaves the rest to the next consumer, in order where there is one', async () => {
    const { queue, once, gated, send, started, finish, ledger, expectAllAcknowledged } = await start();
    await send(range(50));
    const source = watched(queue.source());
    const first = await once.consume(source, gated);
    await Promise.all([started, source.reach(50)]);
    const stopping = first.stop({ timeout: 1 });
    await source.woundDown;
    // Timers fire in the order in which they fall due, so this one comes after the stop's.
    await new Promise((resolve) => setTimeout(resolve, 2));
    finish.fire();
    await stopping;
    expect(await ledger()).toEqual([keepsOrder ? '0' : expect.any(String)]);

    const second = await once.consume(queue.source(), gated);
    await eventually(async () => expect(await ledger()).toEqual(range(50).map(String)));
    await expectAllAcknowledged(second);
  });

  test('after a reconnect in mid-handler, nothing is acknowledged on the wrong connection', async () => {
    const { queue, once, gated, send, started, finish, ledger, parked, expectAllAcknowledged } = await start();
    const proxy = await startProxy(queue.url);
    const [lost, back, outcomes] = [events('disconnected'), events('reconnected'), events('outcome')];
    await send(range(5));
    const source = watched(queue.source(proxy.url));
    const consumer = await once.consume(source, gated);
    await Promise.all([started, source.reach(5)]);
    proxy.set('down');
    await lost.reach(1);
    proxy.set('up');
    await back.reach(1);
    await source.reach(10);
    const losses = lost.seen.length;
    await send([5]);
    finish.fire();
    await outcomes.reach(6 + 5);
    expect([await ledger(), await parked()]).toEqual([range(6).map(String), []]);
    await expectAllAcknowledged(consumer);
    // An unknown delivery tag would have cost a second connection.
    expect(lost.seen).toMatchObject(Array(losses).fill({ from: 'broker' }));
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
      arrived.fire({ orderingKey: undefined, ...delivery, body });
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
      orderingKey: hasOrderingKeys ? 'acct' : undefined,
      body: `{"n":${2n ** 60n}}`,
      timestamp: expect.any(Date),
      headers: { trace: 'tü', 'onceward-sequence': '1', 'onceward-producer': expect.any(String) },
    });
  });

  test('outages between a relay and its broker lose nothing, keep the order, and count against no message', async () => {
    const { queue, once, define, book, count, outside } = await start('group');
    const proxy = await startProxy(queue.url);
    const [refused, lost, back, applied] = [
      events('refused'),
      events('disconnected'),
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
      const losses = lost.seen.length;
      proxy.set('down');
      await once.publish(queue.topic, { id: 900 + outage }, { key: 900 + outage, orderBy: outage });
      await lost.reach(losses + 1);
      proxy.set('up');
      await back.reach(outage + 1);
      await once.publish(queue.topic, { id: `after ${outage}` }, { key: `after ${outage}`, orderBy: 'other' });
    }
    await applied.reach(906);
    await eventually(async () => expect(await count('onceward_outbox')).toBe(0));
    const booked = (await outside('select entry from ledger order by position')).map(({ entry }) => entry);
    for (const lane of range(3)) {
      expect(booked.filter((id) => id % 3 === lane).map(Number)).toEqual(range(903).filter((id) => id % 3 === lane));
    }
    expect(refused.seen).toEqual([]);
    proxy.close();
  });

  test('any headers, and any text in the body, get from a relay to a consumer unchanged', async () => {
    const { queue, once } = await start();
    const arrived = signal();
    const key = (payload, { id, headers }) => {
      arrived.fire({ payload, headers });
      return id;
    };
    await once.consume(queue.source(), once.atomic('raw', { key, handle() {} }));
    await once.relay(queue.sink());
    const awkward = {
      empty: '',
      'with space': ' padded ',
      'nä:me': 'two\r\nlines',
      nul: 'a\0b',
      length: '3',
      'Nats-Rollup': 'all',
      'AWS.x': '1',
    };
    const headers = { ...awkward, ...Object.fromEntries(range(12).map((n) => [`h${n}`, String(n)])) };
    const payload = { text: '\0\uFFFF\uD800💶' };
    await once.publish(queue.topic, payload, { key: 'k', headers });
    expect(await arrived).toMatchObject({ payload, headers });
  });

  test('a message that the broker refuses stays in the outbox with the reason, and the others leave', async () => {
    const { queue, once, define, ledger } = await start();
    // The refusal may take its neighbours' confirmations with it, and they are then sent twice.
    const [refused, outcomes] = [
      events('refused'),
      events('outcome', ({ operation, status }) => operation === 'book' && status === 'applied'),
    ];
    await once.consume(queue.source(), define());
    for (const id of range(20)) {
      await once.publish(queue.topic, { id, padding: id === 7 ? 'x'.repeat(6e6) : '' }, { key: id });
    }
    await once.relay(queue.sink());
    await Promise.all([refused.reach(1), outcomes.reach(19)]);
    expect((await ledger()).toSorted((a, b) => a - b)).toEqual(
      range(20)
        .filter((id) => id !== 7)
        .map(String),
    );
    await eventually(async () => {
      expect((await once.admin.outbox.list()).items).toMatchObject([
        { state: 'failing', error: { message: expect.stringMatching(/large|big|size|payload|shorter|long/i) } },
      ]);
    });
  });

  test('a relay that is killed after sending leaves one effect downstream', async () => {
    const { queue, once, address, define, count, ledger, expectAllAcknowledged } = await start();
    await once.publish(queue.topic, { id: 'a' }, { key: 'a' });
    const worker = startWorker({ address, sink: queue.address }, { DIE_AFTER_SEND: '1' });
    expect([await worker.exited, await count('onceward_outbox')], worker.errors()).toEqual(['SIGKILL', 1]);
    await once.relay(queue.sink());
    await eventually(async () => expect(await count('onceward_outbox')).toBe(0));
    const copies = harness.capabilities.deduplicates ? 1 : 2;
    await expectBacklog(queue, copies);

    const outcomes = events('outcome');
    const consumer = await once.consume(queue.source(), define({ key: undefined }));
    await outcomes.reach(copies);
    expect(await ledger()).toEqual(['a']);
    await expectAllAcknowledged(consumer);
  });

  test('a relay that cannot reach its broker at the start is an error', async () => {
    const { queue, once } = await start();
    const proxy = await startProxy(queue.url);
    proxy.set('down');
    await expect(once.relay(queue.sink(proxy.url))).rejects.toMatchObject(coded('BROKER_UNAVAILABLE'));
    proxy.close();
  });

  testIf(hasOrderingKeys)(
    'the ordering key is the default `orderBy`: nothing overtakes a failed message of its key',
    async () => {
      const { queue, once, define, book, parked, outside, expectAllAcknowledged } = await start();
      const booked = async () =>
        (await outside('select entry from ledger order by position')).map(({ entry }) => entry);
      let isBroken = true;
      async function handle(m, { tx }) {
        if (m.id === 'a1' && isBroken) throw new Error('not yet');
        await book(tx, m.id);
      }
      await queue.publish(['a1', 'a2', 'b1', 'a3'].map((id) => ({ orderingKey: id[0], body: JSON.stringify({ id }) })));
      const consumer = await once.consume(queue.source(), define({ handle }), { retry: { attempts: 1 } });
      await eventually(async () => {
        expect([await booked(), await parked()]).toMatchObject([
          ['b1'],
          ['parked', 'held', 'held'].map((state) => ({ state, orderingKey: 'a' })),
        ]);
      });
      isBroken = false;
      await once.admin.parked.retry((await parked())[0].id);
      await eventually(async () => expect(await booked()).toEqual(['b1', 'a1', 'a2', 'a3']));
      await expectAllAcknowledged(consumer);
    },
  );

  testIf(needsKeepAlive)('a message in hand is not delivered again, however long it takes', async () => {
    const { queue, once, gated, send, started, finish, expectAllAcknowledged } = await start();
    const source = watched(queue.source());
    await send([0]);
    const consumer = await once.consume(source, gated);
    await started;
    // The clock is a message that is received later and not kept alive: it comes again when its time is up.
    const clock = await harness.create();
    await clock.publish([{ body: 'tick' }]);
    for (const _ of range(3)) {
      const ticked = signal();
      const subscription = await clock
        .source()
        .subscribe({ prefetch: 1, deliver: ticked.fire, lost() {}, troubled() {} });
      await ticked;
      await subscription.close();
    }
    expect(source.delivered).toBe(1);
    finish.fire();
    await expectAllAcknowledged(consumer);
  });

  testIf(harness.capabilities.hidesRedeliveries)(
    'a message that kills the process is parked, though the broker does not count',
    async () => {
      const { queue, address, ledger, parked } = await start();
      await queue.publish(
        range(30).map((n) => ({ body: JSON.stringify({ id: String(n), trouble: n === 9 ? 'kills' : undefined }) })),
      );
      superviseWorker({ address, source: queue.address });
      await eventually(async () => expect(await parked()).toMatchObject([{ reason: 'crashed', state: 'parked' }]));
      expect((await ledger()).toSorted((a, b) => a - b)).toEqual(
        range(30)
          .filter((n) => n !== 9)
          .map(String),
      );
    },
  );

  // Together they kill more often than the broker's limit of deliveries, past which it drops a message.
  testIf(harness.capabilities.limitsDeliveries)(
    'messages that kill their handler or their decoder are parked, and no neighbour is lost',
    async () => {
      const { queue, address, ledger, parked } = await start();
      const killers = range(6).map((n) => ({ id: `killer ${n}`, trouble: 'kills' }));
      const orders = [{ id: 'o0' }, ...killers, ...range(20).map((n) => ({ id: `o${n + 1}` }))];
      const bodies = orders.map((order) => JSON.stringify(order)).toSpliced(12, 0, 'kills its decoder');
      await queue.publish(bodies.map((body) => ({ body })));
      const supervisor = superviseWorker({ address, source: queue.address });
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
