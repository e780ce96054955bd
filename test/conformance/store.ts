import { describe } from 'vitest';
import { MODES } from '../support/modes.js';
import { consumerSuite } from './consumer.js';
import { deathsSuite } from './deaths.js';
import { effectsSuite } from './effects.js';
import { groupsSuite } from './groups.js';
import { guardsSuite } from './guards.js';
import { joinedSuite } from './joined.js';
import { emitSuite, relaySuite } from './outbox.js';
import { parkingSuite } from './parking.js';
import { retentionSuite } from './retention.js';
import { schemaSuite } from './schema.js';
import { transactionsSuite } from './transactions.js';

/** What every transactional store must do, in every mode. test/support/databases.ts describes a harness. */
export function storeConformance(harness, modes = MODES) {
  describe('schema', () => schemaSuite(harness));
  describe('retention', () => retentionSuite(harness));
  describe('parked messages', () => parkingSuite(harness));
  describe('dying processes', () => deathsSuite(harness));
  describe('relay', () => relaySuite(harness));
  describe.each(modes)('%s mode', (mode) => {
    describe('effects', () => effectsSuite(harness, mode));
    describe('transactions', () => transactionsSuite(harness, mode));
    describe('{ tx }', () => joinedSuite(harness, mode));
    describe('consumer', () => consumerSuite(harness, mode));
    describe('emit', () => emitSuite(harness, mode));
    describe('guards', () => guardsSuite(harness, mode));
    if (mode !== 'single') describe('groups', () => groupsSuite(harness, mode));
  });
}
