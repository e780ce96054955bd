import { describe } from 'vitest';
import { storeConformance } from '../conformance/store.js';
import { pgHarness } from '../support/databases.js';

describe.each(['repeatable read', 'serializable'])('PostgreSQL whose default is %s', (level) =>
  storeConformance(pgHarness({ settings: { default_transaction_isolation: level } })),
);
