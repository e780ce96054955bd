import { expect, test } from 'vitest';
import { type Envelope, sequence } from '../../../index.js';
import { testIf } from '../support/capabilities.js';
import type { Mode } from '../support/modes.js';
import { coded, events, eventually, range, signal } from '../support/waiting.js';
import type { BrokerHarness } from './harness.js';
import { byNumber, proxyFor, setUpQueue } from './queue.js';

export function sinkSuite(harness: BrokerHarness): void {
  const { hasOrderingKeys, acceptsLargeMessages } = harness.capabilities;
  const start = (mode?: Mode) => setUpQueue(harness, mode);

  test('what a relay publishes arrives as plain JSON, with its id, headers and numbers', async () => {
    const { queue, once } = await start();
    const arrived = signal<object>();
    const key = (body: string, delivery: Envelope) => {
      arrived.fire({ orderingKey: undefined, ...delivery, body });
      return delivery.id;
    };
    await once.consume(queue.source(queue.url), once.atomic('raw', { key, handle() {} }), { decode: String });
    await once.relay(queue.sink(queue.url));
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
    const { queue, once, define, book, count, booked } = await start('group');
    const proxy = await proxyFor(queue);
    const [refused, lost, back, applied] = [
      events('refused'),
      events('disconnected'),
      events('reconnected'),
      events('outcome', (e) => e.operation === 'book' && e.status === 'applied'),
    ];
    await once.consume(
      queue.source(queue.url),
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
    const numbers = (await booked()).map(Number);
    for (const lane of range(3)) {
      expect(numbers.filter((id) => id % 3 === lane)).toEqual(range(903).filter((id) => id % 3 === lane));
    }
    expect(refused.seen).toEqual([]);
  });

  test('any headers, and any text in the body, get from a relay to a consumer unchanged', async () => {
    const { queue, once } = await start();
    const arrived = signal<object>();
    const key = (payload: unknown, { id, headers }: Envelope) => {
      arrived.fire({ payload, headers });
      return id;
    };
    await once.consume(queue.source(queue.url), once.atomic('raw', { key, handle() {} }));
    await once.relay(queue.sink(queue.url));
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

  testIf(!acceptsLargeMessages)(
    'a message that the broker refuses stays in the outbox with the reason, and the others leave',
    async () => {
      const { queue, once, define, ledger } = await start();
      // The refusal may take its neighbours' confirmations with it, and they are then sent twice.
      const [refused, outcomes] = [
        events('refused'),
        events('outcome', ({ operation, status }) => operation === 'book' && status === 'applied'),
      ];
      await once.consume(queue.source(queue.url), define());
      for (const id of range(20)) {
        await once.publish(queue.topic, { id, padding: id === 7 ? 'x'.repeat(6e6) : '' }, { key: id });
      }
      await once.relay(queue.sink(queue.url));
      await Promise.all([refused.reach(1), outcomes.reach(19)]);
      expect((await ledger()).toSorted(byNumber)).toEqual(
        range(20)
          .filter((id) => id !== 7)
          .map(String),
      );
      await eventually(async () => {
        expect((await once.admin.outbox.list()).items).toMatchObject([
          { state: 'failing', error: { message: expect.stringMatching(/large|big|size|payload|shorter|long/i) } },
        ]);
      });
    },
  );

  test('a relay that cannot reach its broker at the start is an error', async () => {
    const { queue, once } = await start();
    const proxy = await proxyFor(queue);
    proxy.set('down');
    await expect(once.relay(queue.sink(proxy.url))).rejects.toMatchObject(coded('BROKER_UNAVAILABLE'));
  });
}
