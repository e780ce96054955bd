import * as published from 'onceward/testing/conformance';
import { describe, expect, test } from 'vitest';
import { expectBacklog, setUpQueue, watched } from '../../dist/testing/conformance/broker/queue.js';
import { testIf } from '../support/capabilities.js';
import { sqliteHarness } from '../support/databases.js';
import { events, eventually, range } from '../support/waiting.js';
import { startWorker, superviseWorker } from '../support/workers.js';

export { expectBacklog, watched };

/**
 * The published suite, and the tests that kill processes of ours. For those a queue has the `address` that
 * test/support/open-broker.ts opens, and a harness may declare `deduplicates`, `hidesRedeliveries` and `limitsDeliveries`.
 */
export function brokerConformance(harness) {
  published.brokerConformance(harness);
  describe('dying processes', () => deathsSuite(harness));
}

function deathsSuite(harness) {
  const start = () => setUpQueue(harness, 'single', sqliteHarness);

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
