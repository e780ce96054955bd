import { execFileSync } from 'node:child_process';
import { existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';

const FOLDERS = ['test/support', 'test/servers', 'test/orms/prisma/generated'];
const FLAGS =
  '--ignoreConfig --noCheck --noResolve --rewriteRelativeImportExtensions --module nodenext --target es2023';

/**
 * Vitest's global set-up. Tests start hundreds of workers, and through tsx each would take three times as long to start.
 * The output lies beside test/, so that imports of the package and of dist/ lead where they did.
 */
export default function compileWorkers() {
  const folder = mkdtempSync(resolve('.workers-'));
  const remove = () => rmSync(folder, { recursive: true, force: true });
  process.on('exit', remove);
  writeFileSync(join(folder, '.gitignore'), '*\n');
  const files = FOLDERS.filter(existsSync).flatMap((each) =>
    readdirSync(each, { recursive: true }).flatMap((name) => (name.endsWith('.ts') ? join(each, name) : [])),
  );
  execFileSync('node_modules/.bin/tsc', [...FLAGS.split(' '), '--rootDir', 'test', '--outDir', folder, ...files], {
    stdio: 'inherit',
  });
  process.env.TEST_WORKERS = join(folder, 'support');
  return remove;
}
