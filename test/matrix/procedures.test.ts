import { describe } from 'vitest';
import { storeConformance } from '../conformance/store.js';
import { storeHarness } from '../support/databases.js';

describe.each(['mysql', 'mariadb'])('%s in XA transactions', (engine) =>
  storeConformance(storeHarness(engine, 'mysql2', { store: { procedures: true } }), ['single', 'group']),
);
