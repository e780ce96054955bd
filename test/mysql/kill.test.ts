import { test } from 'vitest';
import { killTest, ownServer } from '../conformance/kill.js';
import { startMysql } from '../servers/mysql.js';
import { natsHarness } from '../support/brokers/nats.js';
import { storeHarness } from '../support/databases.js';

test('each order is booked once through kills and a crash of the database', { timeout: 600_000 }, async () => {
  const database = await ownServer(() => startMysql('mysql'));
  const store = storeHarness('mysql', 'mysql2', { host: database.url });
  const queue = await natsHarness.create(undefined, { consumer: { max_ack_pending: 10_000 } });
  await killTest({ store, queue, servers: [database], mode: 'single', orders: 1500, kills: 3 });
});
