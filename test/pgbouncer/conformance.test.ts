import { storeConformance } from '../conformance/store.js';
import { pgHarness } from '../support/databases.js';
import { server } from '../support/servers.js';
import { firstUnlessWide } from '../support/wide.js';

storeConformance(pgHarness({ via: server('pgbouncer').url }), firstUnlessWide(['group', 'single', 'batch']));
