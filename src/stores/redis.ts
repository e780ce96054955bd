import { invalidOption } from '../core/options.js';
import type { LeaseStore } from '../core/store.js';
import { type RedisClient, toClient } from './redis/clients.js';
import { type Durability, Inspector } from './redis/inspector.js';
import { Keys } from './redis/keys.js';
import { redisOversight } from './redis/oversight.js';
import { redisParking } from './redis/parking.js';
import { redisRehearsal } from './redis/rehearsal.js';
import { redisRuns } from './redis/runs.js';

const REPORT_EVERY_MS = 10_000;

export interface RedisStoreOptions {
  /** The start of every key's name. Default: `onceward:`. */
  prefix?: string | undefined;
  /** `'best-effort'` accepts a server that can forget keys, and so can let a call be made twice. Default: `'strict'`. */
  durability?: Durability | undefined;
}

/** A store for external calls in Valkey or Redis 7, on one server or a cluster. The client stays the application's. */
export function redisStore(redis: RedisClient, { prefix, durability = 'strict' }: RedisStoreOptions = {}): LeaseStore {
  if (durability !== 'strict' && durability !== 'best-effort') {
    throw invalidOption('durability', "'strict' or 'best-effort'", durability);
  }
  const client = toClient(redis);
  const keys = new Keys(prefix);
  const inspector = new Inspector(client, keys, durability);
  const check = (): Promise<void> => inspector.checkAll();
  const oversight = redisOversight(client, keys, inspector);
  return {
    oversight,
    rehearsal: redisRehearsal(client, keys, oversight),
    schema: { migrate: check, check, sql: () => '' },
    runs: redisRuns(client, keys, inspector),
    parking: redisParking(client, keys, inspector, oversight),
    // Records go by their TTL.
    prune: async (_, from) => ({ records: 0, reached: from }),
    // Without a listener, a lost connection would end the process. The client reports each failed reconnection too.
    attach(onConnectionLost) {
      let reportedAt = -Infinity;
      const stopListening = client.onError((error) => {
        inspector.distrustAll();
        if (performance.now() - reportedAt > REPORT_EVERY_MS) {
          reportedAt = performance.now();
          onConnectionLost(error);
        }
      });
      return async () => stopListening();
    },
  };
}
