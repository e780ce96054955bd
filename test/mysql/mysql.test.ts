import { storeConformance } from '../conformance/store.js';
import { storeHarness } from '../support/databases.js';

storeConformance(storeHarness('mysql', 'mysql2'), ['single', 'group']);
