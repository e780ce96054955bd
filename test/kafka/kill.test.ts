import { test } from 'vitest';
import { killTest, ownServer } from '../conformance/kill.js';
import { startKafka } from '../servers/jvm.js';
import { kafkaHarness } from '../support/brokers/kafka.js';
import { pgHarness } from '../support/databases.js';

test.each([
  ['kafka', 'single'],
  ['kafkajs', 'group'],
])(
  'through onceward/%s in %s mode, each order is booked once through kills and a restart of the broker',
  { timeout: 600_000 },
  async (kind, mode) => {
    const broker = await ownServer(startKafka);
    const queue = await kafkaHarness(kind).create(broker.url, { partitions: 4 });
    await killTest({ store: pgHarness(), queue, servers: [broker], mode });
  },
);
