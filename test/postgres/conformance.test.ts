import { storeConformance, transactionConformance } from '../conformance/store.js';
import { storeHarness } from '../support/databases.js';
import { isWide } from '../support/wide.js';

(isWide ? storeConformance : transactionConformance)(storeHarness('postgres', 'postgres'));
