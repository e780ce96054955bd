import { storeConformance } from '../conformance/store.js';
import { pgHarness } from '../support/databases.js';

storeConformance(pgHarness());
