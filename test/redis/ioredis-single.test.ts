import { storeConformance } from 'onceward/testing/conformance';
import { describe } from 'vitest';
import { redisHarness } from '../support/redis.js';
import { server } from '../support/servers.js';
import { isWide } from '../support/wide.js';

describe.runIf(isWide)('ioredis', () =>
  storeConformance(redisHarness({ library: 'ioredis', url: server('redis').url })),
);
