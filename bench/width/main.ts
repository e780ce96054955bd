import { execFile } from 'node:child_process';
import { parseArgs } from 'node:util';
import { STORES } from '../operators/stores.js';
import { CASES } from './cases/all.js';
import type { Sample } from './runner.js';

const CAP_MS = 60_000;
const USAGE = `npm run bench:width -- [CASE or the start of its name...] [--store ${Object.keys(STORES).join('|')}]
Cases: ${Object.keys(CASES).join(', ')}`;

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { store: { type: 'string', default: 'postgres' } },
});
const { store } = values;
const chosen = Object.entries(CASES).filter(
  ([name, { needs }]) =>
    (positionals.length === 0 || positionals.some((start) => name.startsWith(start))) &&
    (store === 'postgres' || needs === 'leases' || (needs === 'transactions' && store !== 'redis')),
);
const start = STORES[store];
if (!start || chosen.length === 0) {
  console.error(USAGE);
  process.exit(2);
}

function sample(name: string, url: string): Promise<{ samples: Sample[]; problem: string | undefined }> {
  const args = ['--import', 'tsx', 'bench/width/runner.ts', name, store, url];
  return new Promise((resolve) =>
    execFile(process.execPath, args, { timeout: CAP_MS, killSignal: 'SIGKILL' }, (error, stdout, stderr) => {
      const samples = stdout.split('\n').flatMap((line) => (line ? [JSON.parse(line) as Sample] : []));
      resolve({ samples, problem: error?.killed ? `It took over ${CAP_MS / 1000} s.` : error ? stderr : undefined });
    }),
  );
}

// The servers are in process groups of their own, and are ended on exit.
process.on('SIGINT', () => process.exit(130));
const server = await start();
const rounded = (number: number | undefined): number | undefined => number && Number(number.toPrecision(3));
const rows = [];
for (const [name, { unit, usual: size }] of chosen) {
  const { samples, problem } = await sample(name, server.url);
  console.error(problem === undefined ? name : `${name} failed: ${problem}`);
  if (problem !== undefined) process.exitCode = 1;
  const [small, usual, large] = samples.map(({ microsPerUnit }) => rounded(microsPerUnit));
  const growth = usual && large ? Number((large / usual).toFixed(2)) : Infinity;
  rows.push({ name, unit, size, '÷10': small, usual, '×10': large, growth, MB: rounded(samples.at(-1)?.peakMb) });
}
await server.stop();
console.log(`${store}: µs per unit at each size, its growth from usual to ×10, and peak memory`);
console.table(Object.fromEntries(rows.sort((a, b) => b.growth - a.growth).map(({ name, ...row }) => [name, row])));
