export * from '../../dist/testing/conformance/support/mailbox.js';
