import { lendingConformance } from '../conformance/store.js';
import { storeHarness } from '../support/databases.js';

lendingConformance(storeHarness('postgres', 'postgres'));
