export * from '../../dist/testing/conformance/support/waiting.js';
