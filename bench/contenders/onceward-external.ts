import { Cluster, Redis } from 'ioredis';
import { createOnce, type LeaseStore } from 'onceward';
import { pgStore } from 'onceward/pg';
import { redisStore } from 'onceward/redis';
import { sqliteStore } from 'onceward/sqlite';
import pg from 'pg';
import { createClient } from 'redis';
import { type ContenderFactory, POOL_SIZE, type Setting } from '../contender.js';
import { provider } from '../provider.js';
import type { Message } from '../workload.js';

export async function openStore({ database, client }: Setting): Promise<[store: LeaseStore, close: () => unknown]> {
  if (database.startsWith('postgres:')) {
    const pool = new pg.Pool({ connectionString: database, max: POOL_SIZE });
    return [pgStore(pool), () => pool.end()];
  }
  if (!database.startsWith('redis:')) return [sqliteStore(database), () => {}];
  if (client) {
    const redis = client === 'cluster' ? new Cluster([database]) : new Redis(database);
    return [redisStore(redis), () => redis.disconnect()];
  }
  const redis = await createClient({ url: database }).connect();
  return [redisStore(redis), () => redis.close()];
}

export const start: ContenderFactory = async (setting) => {
  const [store, closeClient] = await openStore(setting);
  const once = createOnce({ name: 'bench', store });
  await once.migrate();
  const key = (message: Message): string => message.id;
  const whenUnknown = 'retry';
  const charge =
    setting.style === 'saga'
      ? once.saga('checkout', {
          key,
          steps: (first) =>
            first
              .external('reserve', { whenUnknown, call: () => {} })
              .external('charge', { whenUnknown, call: (m, { idempotencyKey }) => provider.charge(m, idempotencyKey) })
              .external('ship', { whenUnknown, call: () => {} }),
        })
      : once.external('charge', {
          key,
          whenUnknown,
          call(message, context) {
            if (setting.style === 'signal') context.signal.throwIfAborted();
            return provider.charge(message, context.idempotencyKey);
          },
        });
  return {
    call: charge.attempt,
    async close() {
      await once.close();
      await closeClient();
    },
  };
};
