import { runDeathsSuite } from '../conformance/run-deaths.js';
import { sqliteHarness } from '../support/databases.js';

runDeathsSuite(sqliteHarness);
