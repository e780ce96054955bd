import { brokerConformance } from '../conformance/broker.js';
import { natsHarness } from '../support/brokers/nats.js';

brokerConformance(natsHarness);
