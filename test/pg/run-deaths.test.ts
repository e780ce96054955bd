import { runDeathsSuite } from '../conformance/run-deaths.js';
import { pgHarness } from '../support/databases.js';

runDeathsSuite(pgHarness());
