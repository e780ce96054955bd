import { storeConformance } from 'onceward/testing/conformance';
import { redisHarness } from '../support/redis.js';
import { server } from '../support/servers.js';

storeConformance(redisHarness({ library: 'ioredis', url: server('cluster').url, isCluster: true }));
