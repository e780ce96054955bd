import { test } from 'vitest';
import { killTest, ownServer } from '../conformance/kill.js';
import { startPulsar } from '../servers/jvm.js';
import { pulsarHarness } from '../support/brokers/pulsar.js';
import { pgHarness } from '../support/databases.js';
import { firstUnlessWide } from '../support/wide.js';

test.each(
  firstUnlessWide([
    ['KeyShared', 'single'],
    ['Failover', 'group'],
  ]),
)(
  'on a %s subscription in %s mode, each order is booked once through kills and a restart of the broker',
  { timeout: 600_000 },
  async (type, mode) => {
    const broker = await ownServer(startPulsar);
    const queue = await pulsarHarness(type).create(broker, {
      partitions: 2,
      producing: { batchingEnabled: true, batchingType: 'KeyBasedBatching' },
    });
    await killTest({ store: pgHarness(), queue, servers: [broker], mode });
  },
);
