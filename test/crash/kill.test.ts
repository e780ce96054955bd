import { test } from 'vitest';
import { killTest, ownServer } from '../conformance/kill.js';
import { startPostgres } from '../servers/postgres.js';
import { startRabbit } from '../servers/rabbitmq.js';
import { rabbitHarness } from '../support/brokers/rabbit.js';
import { pgHarness } from '../support/databases.js';
import { firstUnlessWide } from '../support/wide.js';

test.each(
  firstUnlessWide([
    ['single', 'quorum'],
    ['group', 'classic'],
    ['batch', 'quorum'],
  ]),
)(
  'in %s mode on a %s queue, each order is booked once through kills and restarts',
  { timeout: 600_000 },
  async (mode, type) => {
    const servers = await Promise.all([ownServer(startPostgres), ownServer(startRabbit)]);
    const [store, queue] = [pgHarness({ host: servers[0].url }), await rabbitHarness(type).create(servers[1].url)];
    await killTest({ store, queue, servers, mode, orders: 20_000, kills: 12 });
  },
);
