import { describe } from 'vitest';
import { transactionConformance } from '../conformance/store.js';
import { storeHarness } from '../support/databases.js';

describe.each(['postgres', 'mysql'])('on %s', (engine) => transactionConformance(storeHarness(engine, 'typeorm')));
