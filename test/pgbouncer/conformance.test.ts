import { storeConformance } from '../conformance/store.js';
import { pgHarness } from '../support/databases.js';
import { server } from '../support/servers.js';

storeConformance(pgHarness({ via: server('pgbouncer').url }));
