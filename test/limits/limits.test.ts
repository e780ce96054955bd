import { execFile } from 'node:child_process';
import { beforeAll, describe, expect, test } from 'vitest';
import { checks as calls } from './calls.js';
import { checks as http } from './http.js';

const HEAP_MB = 256;
/** Buffers lie outside the heap. */
const PEAK_MB = 700;

describe.each(Object.entries({ calls, http }))('%s, under a cap on memory', (file, checks) => {
  let results: { name: string; error: string | null; peakMb: number }[];
  let lastWords: string;
  beforeAll(async () => {
    const args = [`--max-old-space-size=${HEAP_MB}`, '--import', 'tsx', 'test/limits/capped.ts', file];
    const [stdout, stderr] = await new Promise((resolve) =>
      execFile(process.execPath, args, { timeout: 140_000 }, (_, ...output) => resolve(output)),
    );
    results = stdout.split('\n').flatMap((line) => (line ? [JSON.parse(line)] : []));
    lastWords = stderr.slice(0, 1000);
  });
  test.each(Object.keys(checks))('%s', (name) => {
    const result = results.find((each) => each.name === name);
    expect(result, `The process ended early: ${lastWords}`).toBeDefined();
    expect(result.error).toBeNull();
    expect(result.peakMb).toBeLessThan(PEAK_MB);
  });
});
