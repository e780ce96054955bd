import * as published from 'onceward/testing/conformance';
import { describe } from 'vitest';
import { MODES } from '../support/modes.js';
import { deathsSuite } from './deaths.js';
import { routeSuite } from './route.js';
import { shuffledSuite } from './shuffled.js';

// The published suites, each with the tests that need our own workers or development packages.

export function storeConformance(harness, modes = MODES) {
  published.storeConformance(harness, { modes });
  describe('dying processes', () => deathsSuite(harness));
  describe.each(modes)('%s mode', (mode) => {
    if (mode === 'group') describe('HTTP', () => routeSuite(harness));
    describe('guards', () => shuffledSuite(harness, mode));
  });
}

/** For libraries over a database that has passed the whole. */
export function transactionConformance(harness) {
  published.transactionConformance(harness, { modes: ['group'] });
  describe('group mode', () => describe('HTTP', () => routeSuite(harness)));
}
