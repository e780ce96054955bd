import { describe } from 'vitest';
import { storeConformance } from '../conformance/store.js';
import { storeHarness } from '../support/databases.js';

describe.each(['postgres', 'mysql'])('on %s', (engine) => storeConformance(storeHarness(engine, 'prisma')));
