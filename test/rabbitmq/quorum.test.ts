import { brokerConformance } from '../conformance/broker.js';
import { rabbitHarness } from '../support/rabbit.js';

brokerConformance(rabbitHarness('quorum'));
