import { defineConfig } from 'vitest/config';
import { LongestFirst } from './test/support/sequencer.js';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    // Limits for a test that hangs. None measures speed.
    testTimeout: 180_000,
    hookTimeout: 150_000,
    // Most tests wait for servers, leases and polls, so there can be more of them than cores.
    maxWorkers: 4,
    globalSetup: 'test/support/compile-workers.ts',
    sequence: { sequencer: LongestFirst },
    // Tests import the built package by its name, and Node loads it as it would for a user.
    server: { deps: { external: [/\/dist\//] } },
  },
});
