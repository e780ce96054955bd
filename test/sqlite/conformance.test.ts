import { storeConformance } from '../conformance/store.js';
import { sqliteHarness } from '../support/databases.js';

storeConformance(sqliteHarness);
