import { runConformance } from '../conformance/store.js';
import { redisHarness } from '../support/redis.js';
import { server } from '../support/servers.js';

runConformance(redisHarness({ library: 'node-redis', url: server('cluster').url, isCluster: true }));
