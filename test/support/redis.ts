import { randomUUID } from 'node:crypto';
import { redisStore } from 'onceward/redis';
import * as published from 'onceward/testing/conformance';
import { onTestFinished } from 'vitest';
import { redisClients } from './redis-clients.js';

export const LIBRARIES = ['node-redis', 'ioredis'];

export async function connectRedis(target, options = {}) {
  const { client, ready, close } = (await redisClients(target))(options);
  onTestFinished(close);
  await ready;
  return client;
}

/** Tests share a server, each under a prefix of its own. The stores of one test share a client. */
export function redisHarness(target, clientOptions = {}) {
  return published.redisHarness({
    async create() {
      const prefix = `${randomUUID()}:`;
      const client = await connectRedis(target, clientOptions);
      return {
        client,
        prefix,
        address: { ...target, prefix },
        store: (more) => redisStore(client, { prefix, ...more }),
      };
    },
  });
}
