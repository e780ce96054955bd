import { runConformance } from '../conformance/store.js';
import { redisHarness } from '../support/redis.js';
import { server } from '../support/servers.js';

runConformance(redisHarness({ library: 'ioredis', url: server('redis').url }));
