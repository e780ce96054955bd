export * from '../../dist/testing/conformance/support/charges.js';
