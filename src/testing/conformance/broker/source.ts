import { expect, test } from 'vitest';
import type { Envelope } from '../../../index.js';
import type { Entry } from '../support/application.js';
import { testIf } from '../support/capabilities.js';
import { MODES, type Mode } from '../support/modes.js';
import { at } from '../support/values.js';
import { coded, events, eventually, range, signal } from '../support/waiting.js';
import type { BrokerHarness, SourceQueue } from './harness.js';
import { expectBacklog, proxyFor, setUpQueue, watched } from './queue.js';

export function sourceSuite(harness: BrokerHarness<SourceQueue>): void {
  const { keepsOrder, carriesBytes, hasOrderingKeys, needsKeepAlive } = harness.capabilities;
  const start = (mode?: Mode) => setUpQueue(harness, mode);

  test.each(MODES)('both kinds of duplicate have one effect, in %s mode', async (mode) => {
    const { queue, once, define, ledger, expectAllAcknowledged } = await start(mode);
    const outcomes = events('outcome');
    const messages = range(300).map((id) => ({ id: `m${id}`, body: JSON.stringify({ id }) }));
    await queue.publish([...messages, ...messages, ...messages.map(({ id, body }) => ({ id: `${id} again`, body }))]);
    const consumer = await once.consume(queue.source(queue.url), define({ orderBy: () => 'one lane' }));
    await outcomes.reach(900);
    // On a slow machine some of those were redeliveries, and the last messages have yet to come.
    await eventually(async () => expect(await queue.backlog()).toBe(0));
    expect(await ledger()).toEqual(range(300).map(String));
    await expectAllAcknowledged(consumer);
  });

  test('the id, headers, timestamp and bytes arrive as they were sent', async () => {
    const { queue, once } = await start();
    const arrived = signal<object>();
    const body = carriesBytes ? Buffer.from(range(256)) : Buffer.from('tëxt 💶');
    const sent = { id: 'm-ü', headers: { tenant: 'tü' }, timestamp: new Date(1.7e12), body };
    const key = (body: Buffer, { id, headers, timestamp }: Envelope) => {
      arrived.fire({ id, headers, timestamp, body });
      return id;
    };
    await once.consume(queue.source(queue.url), once.atomic('raw', { key, handle() {} }), { decode: (body) => body });
    await queue.publish([sent]);
    expect(await arrived).toEqual(sent);
  });

  test('without `key` the producer’s id is the key, and the broker’s own never is', async () => {
    const { queue, once, define, ledger, parked, expectAllAcknowledged } = await start();
    const [outcomes, parkings] = [events('outcome'), events('parked')];
    const consumer = await once.consume(queue.source(queue.url), define({ key: undefined }));
    const body = '{"id":"same body"}';
    await queue.publish([{ id: '1', body }, { id: '2', body }, { id: '1', body }, { body }]);
    await Promise.all([outcomes.reach(3), parkings.reach(1)]);
    expect([await ledger(), await parked()]).toMatchObject([['same body', 'same body'], [{ reason: 'keyless' }]]);
    await expectAllAcknowledged(consumer);
  });

  test('no more than `prefetch` are in hand, and stopping finishes all of those', async () => {
    const { queue, once, gated, send, finish, ledger } = await start();
    await send(range(500));
    const source = watched(queue.source(queue.url));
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
    const source = watched(queue.source(queue.url));
    const first = await once.consume(source, gated);
    await Promise.all([started, source.reach(50)]);
    const stopping = first.stop({ timeout: 1 });
    await source.woundDown;
    // Timers fire in the order in which they fall due, so this one comes after the stop's.
    await new Promise((resolve) => setTimeout(resolve, 2));
    finish.fire();
    await stopping;
    expect(await ledger()).toEqual([keepsOrder ? '0' : expect.any(String)]);
    await eventually(async () => {
      expect(await queue.backlog(), 'The source has lost messages that it had not finished').toBeGreaterThanOrEqual(49);
    }, 10_000);

    const second = await once.consume(queue.source(queue.url), gated);
    await eventually(async () => expect(await ledger()).toEqual(range(50).map(String)));
    await expectAllAcknowledged(second);
  });

  test('after a reconnect in mid-handler, nothing is acknowledged on the wrong connection', async () => {
    const { queue, once, gated, send, started, finish, ledger, parked, expectAllAcknowledged } = await start();
    const proxy = await proxyFor(queue);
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
  });

  test('it keeps trying while the broker is away, and can be stopped meanwhile', async () => {
    const { queue, once, define, send, ledger } = await start();
    const proxy = await proxyFor(queue);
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
  });

  test('a broker that cannot be reached at the start is an error', async () => {
    const { queue, once, define } = await start();
    const proxy = await proxyFor(queue);
    proxy.set('down');
    await expect(once.consume(queue.source(proxy.url), define())).rejects.toMatchObject(coded('BROKER_UNAVAILABLE'));
  });

  testIf(hasOrderingKeys)(
    'the ordering key is the default `orderBy`: nothing overtakes a failed message of its key',
    async () => {
      const { queue, once, define, book, parked, booked, expectAllAcknowledged } = await start();
      let isBroken = true;
      async function handle(m: Entry, { tx }: { tx: unknown }): Promise<void> {
        if (m.id === 'a1' && isBroken) throw new Error('not yet');
        await book(tx, m.id);
      }
      await queue.publish(
        ['a1', 'a2', 'b1', 'a3'].map((id) => ({ orderingKey: id.charAt(0), body: JSON.stringify({ id }) })),
      );
      const consumer = await once.consume(queue.source(queue.url), define({ handle }), { retry: { attempts: 1 } });
      await eventually(async () => {
        expect([await booked(), await parked()]).toMatchObject([
          ['b1'],
          ['parked', 'held', 'held'].map((state) => ({ state, orderingKey: 'a' })),
        ]);
      });
      isBroken = false;
      await once.admin.parked.retry(at(await parked(), 0).id);
      await eventually(async () => expect(await booked()).toEqual(['b1', 'a1', 'a2', 'a3']));
      await expectAllAcknowledged(consumer);
    },
  );

  testIf(needsKeepAlive)('a message in hand is not delivered again, however long it takes', async () => {
    const { queue, once, gated, send, started, finish, expectAllAcknowledged } = await start();
    const source = watched(queue.source(queue.url));
    await send([0]);
    const consumer = await once.consume(source, gated);
    await started;
    // The clock is a message that is received later and not kept alive: it comes again when its time is up.
    const clock = await harness.create();
    await clock.publish([{ body: 'tick' }]);
    for (const _ of range(3)) {
      const ticked = signal();
      const subscription = await clock
        .source(clock.url)
        .subscribe({ prefetch: 1, deliver: () => ticked.fire(), lost() {}, troubled() {}, ended() {} });
      await ticked;
      await subscription.close();
    }
    expect(source.delivered).toBe(1);
    finish.fire();
    await expectAllAcknowledged(consumer);
  });
}
