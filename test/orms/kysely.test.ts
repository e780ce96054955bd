import { describe } from 'vitest';
import { lendingConformance } from '../conformance/store.js';
import { storeHarness } from '../support/databases.js';

describe.each(['postgres', 'mysql', 'sqlite'])('on %s', (engine) => lendingConformance(storeHarness(engine, 'kysely')));
