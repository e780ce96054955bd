export * from '../../dist/testing/conformance/support/trouble.js';
