import { execFileSync, spawnSync } from 'node:child_process';
import { readdirSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { type Block, isProgram, PAGES, parsePage } from './pages.js';
import { CONTEXTS, newProject } from './project.js';

const compilerOptions = {
  strict: true,
  target: 'es2023',
  module: 'nodenext',
  types: ['node'],
  checkJs: true,
  experimentalDecorators: true,
  skipLibCheck: true,
  noEmit: true,
};

/** An export of type `any` would let every use of it pass. */
const refuseAny = (context: string) => `import type * as names from './context/${context.replace(/ts$/, 'js')}';
type Untyped = { [Name in keyof typeof names]: 0 extends 1 & (typeof names)[Name] ? Name : never }[keyof typeof names];
export const none = (untyped: Untyped): never => untyped;`;

/** Returns tsc's errors, each after its page and line. */
function compile(blocks: Block[]): string[] {
  const { folder, add } = newProject();
  const pageOf = new Map(blocks.map((block) => [add(block), block.page]));
  for (const context of readdirSync(CONTEXTS).filter((name) => /(?<!\.d)\.ts$/.test(name)))
    writeFileSync(join(folder, `any-in-${context}`), refuseAny(context));
  writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify({ compilerOptions }));
  execFileSync(resolve('node_modules/.bin/prisma'), ['generate', '--schema', 'context/schema.prisma'], {
    cwd: folder,
    stdio: 'pipe',
    // Generating a client needs no schema engine, which Prisma would otherwise download.
    env: { ...process.env, PRISMA_SCHEMA_ENGINE_BINARY: process.execPath, CHECKPOINT_DISABLE: '1' },
  });
  const tsc = spawnSync(resolve('node_modules/.bin/tsc'), ['--pretty', 'false'], { cwd: folder, encoding: 'utf8' });
  expect([tsc.error, tsc.signal, tsc.stderr]).toEqual([undefined, null, '']);
  return tsc.stdout
    .split(/\n(?! )/)
    .filter(Boolean)
    .map((error) => error.replace(/^(\S+)\((\d+),\d+\)/, (_, file, line) => `${pageOf.get(file) ?? file}:${line}`));
}

const PLANTED = 10_000;

/** Mistakes that must be caught. They are compiled with the real blocks, on lines past the end of any page. */
const MISTAKES = [
  ['docs/consumers.md', 'ts', 'await once.consume(source, debit, { prefech: 1 });', /'prefech' does not exist/],
  ['docs/external.md', 'ts', "await psp.charge(order, { idempotenceKey: 'k' });", /'idempotenceKey' does not exist/],
  ['docs/operations.md', 'ts', "await once.transaction((tx) => tx.exec(''));", /'exec' does not exist/],
  ['docs/orms.md', 'ts', 'await prisma.$transaction((tx) => tx.acount.count());', /'acount' does not exist/],
  ['docs/without-context.md', 'ts', 'await once.close();', /Cannot find name 'once'/],
  ['docs/without-context.md', 'js', "import { createTwice } from 'onceward';", /no exported member.*'createTwice'/],
  ['docs/without-context.md', 'js', 'const key = (order) => order.id;', /implicitly has an 'any' type/],
] as const;

test('every sample compiles against the built package, and wrong ones do not', () => {
  const wrong = MISTAKES.flatMap(
    ([page, language, code], index) =>
      parsePage(page, `${'\n'.repeat(PLANTED + index)}~~~${language}\n${code}\n~~~`).blocks,
  );
  const errors = compile([...PAGES.flatMap(({ blocks }) => blocks.filter(isProgram)), ...wrong]);
  const errorsOf = ({ page, line }: Block) => errors.filter((error) => error.startsWith(`${page}:${line}:`));

  const planted = wrong.flatMap(errorsOf);
  expect(errors.filter((error) => !planted.includes(error)).join('\n')).toBe('');
  expect(wrong.map(errorsOf)).toEqual(MISTAKES.map(([, , , message]) => [expect.stringMatching(message)]));
});
