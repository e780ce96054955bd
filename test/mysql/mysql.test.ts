import { storeConformance } from '../conformance/store.js';
import { storeHarness } from '../support/databases.js';
import { firstUnlessWide } from '../support/wide.js';

storeConformance(storeHarness('mysql', 'mysql2'), firstUnlessWide(['single', 'group', 'batch']));
