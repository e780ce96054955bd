import pg from 'pg';
import {
  createReplicationSemaphoreConcurrencyController,
  DatabaseSetup,
  getDisabledLogger,
  initializePollingMessageListener,
  initializeReplicationMessageListener,
} from 'pg-transactional-outbox';
import { POOL_SIZE } from '../contender.js';
import { backlogOf, countdown, type Drain } from '../relays/drainer.js';
import { setUpTable } from './table.js';

/** pg-transactional-outbox at its fastest: no order, no protections and no logs. The last commits are not waited for. */
export const drain: Drain = async ({ drainer, database, count }) => {
  const poolConfig = { connectionString: database, max: POOL_SIZE };
  const pool = new pg.Pool(poolConfig);
  const config = await setUpTable(pool, 'outbox', poolConfig);
  const polling = {
    outboxOrInbox: 'outbox',
    schema: 'public',
    table: 'outbox',
    database: '',
    listenerRole: '',
    nextMessagesName: 'next',
  } as const;
  if (drainer === 'peerPolling') {
    await pool.query(DatabaseSetup.createPollingFunction(polling) + DatabaseSetup.setupPollingIndexes(polling));
  }
  for (const page of backlogOf(count)) {
    await pool.query(
      `insert into outbox (id, aggregate_type, aggregate_id, message_type, segment, concurrency, payload)
       select (m->>'id')::uuid, 'account', m->>'account', 'debited', m->>'account', 'parallel', m from jsonb_array_elements($1) m`,
      [JSON.stringify(page)],
    );
  }
  await pool.query('analyze');

  const { tick, finished } = countdown(count);
  const handler = { handle: async () => tick() };
  const startedAt = performance.now();
  const settings = {
    ...config.settings,
    nextMessagesFunctionName: 'next',
    nextMessagesBatchSize: 500,
    nextMessagesPollingIntervalInMs: 10,
  };
  const [shutdown] =
    drainer === 'peerPolling'
      ? initializePollingMessageListener({ ...config, settings }, handler, getDisabledLogger(), {
          batchSizeStrategy: async () => 500,
        })
      : initializeReplicationMessageListener(config, handler, getDisabledLogger(), {
          concurrencyStrategy: createReplicationSemaphoreConcurrencyController(POOL_SIZE),
        });
  await finished;
  const elapsedMs = performance.now() - startedAt;
  await shutdown();
  await pool.end();
  return { elapsedMs, latencies: [], sent: count };
};
