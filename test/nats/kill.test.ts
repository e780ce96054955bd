import { test } from 'vitest';
import { killTest, ownServer } from '../conformance/kill.js';
import { startNats } from '../servers/nats.js';
import { natsHarness } from '../support/brokers/nats.js';
import { pgHarness } from '../support/databases.js';

test.each(['single'])(
  'in %s mode, each order is booked once through kills and a restart of the broker',
  { timeout: 600_000 },
  async (mode) => {
    const broker = await ownServer(startNats);
    const queue = await natsHarness.create(broker.url, { consumer: { max_ack_pending: 10_000 } });
    await killTest({ store: pgHarness(), queue, servers: [broker], mode });
  },
);
