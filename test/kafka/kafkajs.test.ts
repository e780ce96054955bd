import { brokerConformance } from '../conformance/broker.js';
import { kafkaHarness } from '../support/brokers/kafka.js';

brokerConformance(kafkaHarness('kafkajs'));
