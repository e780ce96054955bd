import { describe } from 'vitest';
import { brokerConformance } from '../conformance/broker.js';
import { pulsarHarness } from '../support/brokers/pulsar.js';
import { isWide } from '../support/wide.js';

describe.runIf(isWide)('Failover', () => brokerConformance(pulsarHarness('Failover')));
