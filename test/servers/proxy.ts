export * from '../../dist/testing/conformance/support/proxy.js';
