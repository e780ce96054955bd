export * from '../../dist/testing/conformance/support/modes.js';
