import { execFile } from 'node:child_process';
import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';

function chaos(flags) {
  return new Promise((resolve) => {
    execFile(process.execPath, ['--import', 'tsx', 'chaos/main.ts', ...flags.split(' ')], (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, output: stdout + stderr, lastLine: stdout.trim().split('\n').at(-1) }),
    );
  });
}

test('under each kind of fault nothing is lost or doubled', { timeout: 600_000 }, async () => {
  const { code, output, lastLine } = await chaos('--seconds 10 --seed 1');
  expect(lastLine, output).toMatch(/^[1-9]\d{2,} operations, [1-9]\d* faults: 0 lost, 0 doubled$/);
  for (const fault of ['SIGKILL', 'SIGSTOP', 'cut', 'lost commit replies', 'database restart', 'broker restart']) {
    expect(output).toContain(`orders: ${fault}`);
  }
  expect(code).toBe(0);
});

test('without its records, the run fails', { timeout: 600_000 }, async () => {
  const { code, output, lastLine } = await chaos('--seconds 2 --seed 1 --without records');
  rmSync(output.match(/log to (.+)/)[1], { recursive: true });
  expect(lastLine, output).toMatch(/ 0 lost, [1-9]\d* doubled/);
  expect(code).toBe(1);
});
