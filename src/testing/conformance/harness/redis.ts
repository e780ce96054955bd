import type { MaybePromise } from '../../../core/in-order.js';
import type { LeaseStore } from '../../../core/store.js';
import type { StoreHarness, TestDatabase } from './harness.js';

export interface RedisSetUp {
  /** A new store, under the same prefix each time. */
  store(): LeaseStore;
}

/** `create` gives one test a prefix of its own. Close what it opens in Vitest's `onTestFinished`. */
export function redisHarness(options: { create(): MaybePromise<RedisSetUp> }): StoreHarness {
  return { capabilities: { transactions: false }, create: async () => (await options.create()) as TestDatabase };
}
