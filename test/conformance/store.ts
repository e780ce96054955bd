import { describe } from 'vitest';
import { MODES } from '../support/modes.js';
import { adminSuite } from './admin.js';
import { consumerSuite } from './consumer.js';
import { deathsSuite } from './deaths.js';
import { effectsSuite } from './effects.js';
import { externalSuite } from './external.js';
import { groupsSuite } from './groups.js';
import { guardsSuite, uniqueIndexSuite } from './guards.js';
import { joinedSuite } from './joined.js';
import { emitSuite, relaySuite } from './outbox.js';
import { parkingSuite } from './parking.js';
import { recordSuite } from './record.js';
import { retentionSuite } from './retention.js';
import { routeSuite } from './route.js';
import { sagaSuite } from './sagas.js';
import { schemaSuite } from './schema.js';
import { transactionsSuite } from './transactions.js';
import { unknownSuite } from './unknown.js';

/** What every store must do, with transactions or without. */
export function runConformance(harness) {
  describe('external calls', () => externalSuite(harness));
  describe('unknown outcomes', () => unknownSuite(harness));
  describe('admin', () => adminSuite(harness));
  describe('sagas', () => sagaSuite(harness));
  describe('a consumer of external calls', () => consumerSuite(harness, 'external'));
  if (harness.capabilities.transactions) describe('record', () => recordSuite(harness));
  else describe('parked messages', () => parkingSuite(harness, 'external'));
}

/** What every transactional store must do, in every mode. test/support/databases.ts describes a harness. */
export function storeConformance(harness, modes = MODES) {
  describe('schema', () => schemaSuite(harness));
  describe('retention', () => retentionSuite(harness));
  describe('parked messages', () => parkingSuite(harness, 'single'));
  describe('dying processes', () => deathsSuite(harness));
  runConformance(harness);
  describe('relay', () => relaySuite(harness));
  describe.each(modes)('%s mode', (mode) => {
    lendingConformance(harness, mode);
    describe('consumer', () => consumerSuite(harness, mode));
    describe('guards', () => guardsSuite(harness, mode));
  });
}

/** The part in which a library's own transaction matters, for libraries over a database that has passed the whole. */
export function lendingConformance(harness, mode = 'group') {
  describe('effects', () => effectsSuite(harness, mode));
  describe('transactions', () => transactionsSuite(harness, mode));
  describe('{ tx }', () => joinedSuite(harness, mode));
  describe('emit', () => emitSuite(harness, mode));
  describe('uniqueIndex', () => uniqueIndexSuite(harness, mode));
  if (mode === 'group') describe('HTTP', () => routeSuite(harness));
  if (mode !== 'single') describe('groups', () => groupsSuite(harness, mode));
}
