import { describe } from 'vitest';
import { lendingConformance } from '../conformance/store.js';
import { storeHarness } from '../support/databases.js';

describe.each(['postgres', 'mysql'])('on %s', (engine) => lendingConformance(storeHarness(engine, 'prisma')));
