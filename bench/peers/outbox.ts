import pg from 'pg';
import {
  createReplicationSemaphoreConcurrencyController,
  getDisabledLogger,
  initializeReplicationMessageListener,
} from 'pg-transactional-outbox';
import { POOL_SIZE } from '../contender.js';
import { countdown } from '../countdown.js';
import { backlogOf, type Drain } from '../relays/drainer.js';
import { setUpTable } from './table.js';

/**
 * pg-transactional-outbox at its fastest: logical replication, no order, no protections and no logs. It slows down as
 * its backlog grows, so it gets a short one. Its last commits are not waited for.
 */
export const drain: Drain = async ({ database, count }) => {
  const poolConfig = { connectionString: database, max: POOL_SIZE };
  const pool = new pg.Pool(poolConfig);
  const config = await setUpTable(pool, 'outbox', poolConfig);
  for (const page of backlogOf(count)) {
    await pool.query(
      `insert into outbox (id, aggregate_type, aggregate_id, message_type, segment, concurrency, payload)
       select (m->>'id')::uuid, 'account', m->>'account', 'debited', m->>'account', 'parallel', m from jsonb_array_elements($1) m`,
      [JSON.stringify(page)],
    );
  }
  await pool.query('analyze');

  const { tick, reached: finished } = countdown(count);
  const handler = { handle: async () => tick() };
  const startedAt = performance.now();
  const [shutdown] = initializeReplicationMessageListener(config, handler, getDisabledLogger(), {
    concurrencyStrategy: createReplicationSemaphoreConcurrencyController(POOL_SIZE),
  });
  await finished;
  const elapsedMs = performance.now() - startedAt;
  await shutdown();
  await pool.end();
  return { elapsedMs, latencies: [], sent: count };
};
