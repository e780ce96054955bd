import { test } from 'vitest';
import { killTest, ownServer } from '../conformance/kill.js';
import { startElasticMq } from '../servers/jvm.js';
import { sqsHarness } from '../support/brokers/sqs.js';
import { pgHarness } from '../support/databases.js';
import { firstUnlessWide } from '../support/wide.js';

test.each(
  firstUnlessWide([
    ['standard', 'group'],
    ['fifo', 'single'],
  ]),
)(
  'on a %s queue in %s mode, each order is booked once through kills and a restart of the broker',
  { timeout: 600_000 },
  async (type, mode) => {
    const broker = await ownServer(() => startElasticMq({ isDurable: true }));
    const queue = await sqsHarness(type).create(broker.url);
    await killTest({ store: pgHarness(), queue, servers: [broker], mode, orders: 3000 });
  },
);
