import { setTimeout } from 'node:timers/promises';
import pg from 'pg';
import {
  createReplicationFullConcurrencyController,
  getDisabledLogger,
  initializeMessageStorage,
  initializeReplicationMessageListener,
} from 'pg-transactional-outbox';
import { type ContenderFactory, POOL_SIZE } from '../contender.js';
import { bookOne } from '../handlers.js';
import type { Message } from '../workload.js';
import { setUpTable } from './table.js';

/**
 * pg-transactional-outbox's inbox at its fastest: logical replication, full concurrency, no protection against
 * poisonous messages, no logs, and a second pool for storing. A call counts as done just before its commit.
 */
export const start: ContenderFactory = async ({ database }) => {
  const poolConfig = { connectionString: database, max: POOL_SIZE };
  const pool = new pg.Pool(poolConfig);
  const config = await setUpTable(pool, 'inbox', poolConfig);
  const logger = getDisabledLogger();
  const store = initializeMessageStorage(config, logger);
  const waiting = new Map<string, () => void>();
  const seen = new Set<string>();
  const [shutdown] = initializeReplicationMessageListener(
    config,
    {
      async handle({ id, payload }, client) {
        await bookOne(client, payload as Message);
        waiting.get(id)?.();
        waiting.delete(id);
      },
    },
    logger,
    { concurrencyStrategy: createReplicationFullConcurrencyController() },
  );

  return {
    async call(message) {
      const { id, account } = message;
      const handled = seen.has(id) ? undefined : new Promise<void>((resolve) => waiting.set(id, resolve));
      seen.add(id);
      const client = await pool.connect();
      const stored = {
        id,
        aggregateType: 'account',
        aggregateId: String(account),
        messageType: 'debit',
        payload: message,
      };
      await store(stored, client).finally(() => client.release());
      await handled;
    },
    async close() {
      while ((await pool.query('select from inbox where processed_at is null limit 1')).rowCount) await setTimeout(20);
      await shutdown();
      await pool.end();
    },
  };
};
