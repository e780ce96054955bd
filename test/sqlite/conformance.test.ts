import { storeConformance } from '../conformance/store.js';
import { sqliteHarness } from '../support/databases.js';
import { firstUnlessWide } from '../support/wide.js';

storeConformance(sqliteHarness, firstUnlessWide(['single', 'group', 'batch']));
