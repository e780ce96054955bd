import { brokerConformance } from '../conformance/broker.js';
import { sqsHarness } from '../support/brokers/sqs.js';

brokerConformance(sqsHarness('standard'));
