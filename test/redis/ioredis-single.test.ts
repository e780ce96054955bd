import { describe } from 'vitest';
import { runConformance } from '../conformance/store.js';
import { redisHarness } from '../support/redis.js';
import { server } from '../support/servers.js';
import { isWide } from '../support/wide.js';

describe.runIf(isWide)('ioredis', () => runConformance(redisHarness({ library: 'ioredis', url: server('redis').url })));
