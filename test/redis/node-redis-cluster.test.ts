import { storeConformance } from 'onceward/testing/conformance';
import { describe } from 'vitest';
import { redisHarness } from '../support/redis.js';
import { server } from '../support/servers.js';
import { isWide } from '../support/wide.js';

describe.runIf(isWide)('node-redis', () =>
  storeConformance(redisHarness({ library: 'node-redis', url: server('cluster').url, isCluster: true })),
);
