import { brokerConformance } from '../conformance/broker.js';
import { rabbitHarness } from '../support/brokers/rabbit.js';

brokerConformance(rabbitHarness('quorum'));
