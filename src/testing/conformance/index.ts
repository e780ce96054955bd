export type { BrokerCapabilities, BrokerHarness, SourceQueue, TestMessage, TestQueue } from './broker/harness.js';
export { brokerConformance, sourceConformance } from './broker/suites.js';
export { callbackTransaction } from './harness/callback-transaction.js';
export type { OwnTransaction, StoreHarness } from './harness/harness.js';
export { type MongodbSetUp, mongodbHarness } from './harness/mongodb.js';
export { type RedisSetUp, redisHarness } from './harness/redis.js';
export { type SqlSetUp, sqlHarness } from './harness/sql.js';
export { type StoreSuiteOptions, storeConformance, transactionConformance } from './store/suites.js';
export type { SuiteOptions } from './support/section.js';
