import { runDeathsSuite } from '../conformance/run-deaths.js';
import { redisHarness } from '../support/redis.js';
import { server } from '../support/servers.js';

runDeathsSuite(redisHarness({ library: 'ioredis', url: server('cluster').url, isCluster: true }));
