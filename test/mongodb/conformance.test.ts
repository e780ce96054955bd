import { storeConformance } from '../conformance/store.js';
import { storeHarness } from '../support/databases.js';

storeConformance(storeHarness('mongodb', 'mongodb'));
