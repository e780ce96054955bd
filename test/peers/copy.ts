import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { cpSync, existsSync, lstatSync, mkdirSync, readdirSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/**
 * Copies the work tree to a folder that keeps its node_modules between runs, and returns that folder. It lies outside
 * the checkout, where Node cannot fall back on the checkout's packages.
 */
export function copyWorkTree(checkout: string, label: string): string {
  const copy = join(tmpdir(), `onceward-${label}-${createHash('sha256').update(checkout).digest('hex').slice(0, 8)}`);
  mkdirSync(copy, { recursive: true });
  const found = lstatSync(copy);
  // The name can be guessed, and what the folder holds is deleted or run.
  if (!found.isDirectory() || found.uid !== (process.getuid?.() ?? found.uid))
    throw new Error(`${copy} is not a folder of yours. Remove it, or set TMPDIR.`);
  for (const name of readdirSync(copy)) if (name !== 'node_modules') rmSync(join(copy, name), { recursive: true });

  const list = ['ls-files', '-z', '--cached', '--others', '--exclude-standard'];
  for (const file of execFileSync('git', list, { cwd: checkout, encoding: 'utf8' }).split('\0'))
    if (file && existsSync(join(checkout, file))) cpSync(join(checkout, file), join(copy, file));

  // The servers are fetched once, and the package suite installs from the last commit.
  mkdirSync(join(checkout, '.cache'), { recursive: true });
  for (const name of ['.cache', '.git']) symlinkSync(join(checkout, name), join(copy, name));
  return copy;
}
