import { Idempotency, IdempotencyError } from '@node-idempotency/core';
import { RedisStorageAdapter } from '@node-idempotency/storage-adapter-redis';
import type { ContenderFactory } from '../contender.js';
import { provider } from '../provider.js';

export const start: ContenderFactory = async ({ database }) => {
  const storage = new RedisStorageAdapter({ url: database });
  await storage.connect();
  const idempotency = new Idempotency(storage);
  return {
    async call(message) {
      const request = { method: 'POST', path: '/', headers: { 'idempotency-key': message.id }, body: { ...message } };
      try {
        const kept = await idempotency.onRequest(request);
        if (kept) return kept.body;
      } catch (error) {
        // A copy of a call that is still running is refused at once, which counts as its answer.
        if (error instanceof IdempotencyError) return undefined;
        throw error;
      }
      const body = await provider.charge(message, message.id);
      await idempotency.onResponse(request, { body });
      return body;
    },
    close: () => storage.disconnect(),
  };
};
