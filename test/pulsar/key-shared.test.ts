import { brokerConformance } from '../conformance/broker.js';
import { pulsarHarness } from '../support/brokers/pulsar.js';

brokerConformance(pulsarHarness('KeyShared'));
