import { describe } from 'vitest';
import { invalidOption } from '../../../core/options.js';
import type { StoreHarness } from '../harness/harness.js';
import { MODES, type Mode } from '../support/modes.js';
import { type SuiteOptions, section } from '../support/section.js';
import { adminSuite } from './admin.js';
import { consumerSuite } from './consumer.js';
import { effectsSuite } from './effects.js';
import { emitSuite } from './emit.js';
import { externalSuite } from './external.js';
import { groupsSuite } from './groups.js';
import { guardsSuite } from './guards.js';
import { joinedSuite } from './joined.js';
import { kindsSuite } from './kinds.js';
import { parkingSuite } from './parking.js';
import { recordSuite } from './record.js';
import { relaySuite } from './relay.js';
import { retentionSuite } from './retention.js';
import { sagaSuite } from './sagas.js';
import { schemaSuite } from './schema.js';
import { transactionsSuite } from './transactions.js';
import { uniqueIndexSuite } from './unique-index.js';
import { unknownSuite } from './unknown.js';

export interface StoreSuiteOptions extends SuiteOptions {
  /** A transaction for each call (`'single'`), `group: true` (`'group'`) and `handleBatch` (`'batch'`). Default: all. */
  modes?: readonly Mode[] | undefined;
}

/** Declares the tests of all that a store must do. One without transactions gets those of external calls. */
export function storeConformance(harness: StoreHarness, options: StoreSuiteOptions = {}): void {
  section('external calls', options, () => externalSuite(harness));
  section('unknown outcomes', options, () => unknownSuite(harness));
  section('admin', options, () => adminSuite(harness));
  section('sagas', options, () => sagaSuite(harness));
  section('a consumer of external calls', options, () => consumerSuite(harness, 'external'));
  const { transactions } = harness.capabilities;
  section('parked messages', options, () => parkingSuite(harness, transactions ? 'single' : 'external'));
  if (!transactions) return;
  section('record', options, () => recordSuite(harness));
  section('schema', options, () => schemaSuite(harness));
  section('retention', options, () => retentionSuite(harness));
  section('relay', options, () => relaySuite(harness));
  inEachMode(options, (mode) => {
    handlerSuites(harness, mode);
    describe('consumer', () => consumerSuite(harness, mode));
    describe('beside external calls', () => kindsSuite(harness, mode));
    describe('guards', () => guardsSuite(harness, mode));
  });
}

/** The part of `storeConformance` in which a driver's or an ORM's own transaction matters. */
export function transactionConformance(harness: StoreHarness, options: StoreSuiteOptions = {}): void {
  if (!harness.capabilities.transactions) throw invalidOption('The harness', 'of a store with transactions', harness);
  inEachMode(options, (mode) => handlerSuites(harness, mode));
}

function inEachMode({ modes = MODES, ...options }: StoreSuiteOptions, declare: (mode: Mode) => void): void {
  if (modes.length === 0 || !modes.every((mode) => MODES.includes(mode))) {
    throw invalidOption('modes', `one or more of ${MODES.join(', ')}`, modes);
  }
  for (const mode of modes) section(`${mode} mode`, options, () => declare(mode));
}

function handlerSuites(harness: StoreHarness, mode: Mode): void {
  describe('effects', () => effectsSuite(harness, mode));
  describe('transactions', () => transactionsSuite(harness, mode));
  describe('{ tx }', () => joinedSuite(harness, mode));
  describe('emit', () => emitSuite(harness, mode));
  describe('uniqueIndex', () => uniqueIndexSuite(harness, mode));
  if (mode !== 'single') describe('groups', () => groupsSuite(harness, mode));
}
