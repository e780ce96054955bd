import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { temporaryFolder } from '../support/databases.js';

// Optimizing SQLite would be most of the time that an install takes.
const env = { ...process.env, CFLAGS: '-O0', CXXFLAGS: '-O0', JOBS: 'max' };
const run = async (cwd, program, ...args) => (await promisify(execFile)(program, args, { cwd, env })).stdout;

const [, readmeProgram] = readFileSync('README.md', 'utf8').match(/```js\n([\s\S]*?)```/);

async function newProject(spec) {
  const project = temporaryFolder();
  writeFileSync(join(project, 'package.json'), '{ "private": true }');
  await run(project, 'npm', 'install', await spec(project));
  writeFileSync(join(project, 'main.mjs'), readmeProgram);
  return project;
}

async function expectReadmeProgramToWork(project) {
  expect(await run(project, 'node', 'main.mjs')).toBe('applied\nreplayed\n');
  expect(await run(project, 'node', 'main.mjs')).toBe('replayed\nreplayed\n');
}

test('from `npm pack`: the README’s program runs, `require` works, and the types compile', {
  timeout: 600_000,
}, async () => {
  const project = await newProject(async (folder) => {
    const [{ filename }] = JSON.parse(await run('.', 'npm', 'pack', '--json', '--pack-destination', folder));
    return `./${filename}`;
  });
  await expectReadmeProgramToWork(project);
  expect(await run(project, 'npx', '--no', 'onceward', 'explain', 'debit', 'order-7', '--url', 'billing.db')).toMatch(
    /^Applied/,
  );
  const required =
    "[require('onceward').createOnce, require('onceward/sqlite').sqliteStore].map((f) => typeof f).join()";
  expect(await run(project, 'node', '-p', required)).toBe('function,function\n');

  writeFileSync(
    join(project, 'typed.mts'),
    `import { createOnce } from 'onceward';
     import { sqliteStore } from 'onceward/sqlite';
     const once = createOnce({ name: 'typed', store: sqliteStore(':memory:') });
     // @ts-expect-error tx is typed, with no @types package installed by hand
     await once.transaction((tx) => tx.query('select 1'));`,
  );
  const flags = '--noEmit --strict --module nodenext --target es2023 --types node';
  expect(await run(project, resolve('node_modules/.bin/tsc'), ...flags.split(' '), 'typed.mts')).toBe('');
});

test('from a git URL: the README’s program runs', { timeout: 600_000 }, async () => {
  await expectReadmeProgramToWork(await newProject(() => `git+${pathToFileURL('.')}`));
});
