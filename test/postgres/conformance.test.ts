import { lendingConformance, storeConformance } from '../conformance/store.js';
import { storeHarness } from '../support/databases.js';
import { isWide } from '../support/wide.js';

(isWide ? storeConformance : lendingConformance)(storeHarness('postgres', 'postgres'));
