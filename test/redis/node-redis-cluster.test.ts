import { describe } from 'vitest';
import { runConformance } from '../conformance/store.js';
import { redisHarness } from '../support/redis.js';
import { server } from '../support/servers.js';
import { isWide } from '../support/wide.js';

describe.runIf(isWide)('node-redis', () =>
  runConformance(redisHarness({ library: 'node-redis', url: server('cluster').url, isCluster: true })),
);
