import { type SuiteOptions, section } from '../support/section.js';
import type { BrokerHarness, SourceQueue } from './harness.js';
import { sinkSuite } from './sink.js';
import { sourceSuite } from './source.js';

/** Declares the tests of a broker's source and sink. */
export function brokerConformance(harness: BrokerHarness, options: SuiteOptions = {}): void {
  sourceConformance(harness, options);
  section('sink', options, () => sinkSuite(harness));
}

/** The part of `brokerConformance` that needs no sink. */
export function sourceConformance(harness: BrokerHarness<SourceQueue>, options: SuiteOptions = {}): void {
  section('source', options, () => sourceSuite(harness));
}
