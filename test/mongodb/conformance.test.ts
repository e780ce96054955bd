import { storeConformance } from '../conformance/store.js';
import { storeHarness } from '../support/databases.js';
import { firstUnlessWide } from '../support/wide.js';

storeConformance(storeHarness('mongodb', 'mongodb'), firstUnlessWide(['group', 'single', 'batch']));
