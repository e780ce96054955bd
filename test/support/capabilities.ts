export * from '../../dist/testing/conformance/support/capabilities.js';
