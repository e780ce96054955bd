import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Releases, Versions } from './versions.js';

export interface Project {
  cwd: string;
  env: NodeJS.ProcessEnv;
}

/** Whether it succeeded. */
export function npm(project: Project, ...args: string[]): boolean {
  return spawnSync('npm', args, { ...project, stdio: 'inherit' }).status === 0;
}

export function releases(name: string): Releases {
  // Asked for by its tag, since npm otherwise prefers a release that the running Node can load.
  const answer = execFileSync('npm', ['view', `${name}@latest`, 'version', 'versions', '--json'], { encoding: 'utf8' });
  const { version, versions } = JSON.parse(answer);
  return { latest: version, all: [versions].flat() };
}

/** Everything else is installed as the lock file has it. */
export function installExactly(project: Project, versions: Versions): void {
  const specs = Object.entries(versions).map(([name, version]) => `${name}@${version}`);
  // npm would spend minutes on finding that nothing has changed.
  const stamp = join(project.cwd, 'node_modules', '.installed');
  const wanted = `${specs.join(' ')}\n${readFileSync(join(project.cwd, 'package-lock.json'), 'utf8')}`;
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === wanted) return;
  rmSync(stamp, { force: true });

  // Forced, since the packages' ranges for each other lag behind their releases. SQLite needs no optimizing here.
  const flags = ['--no-save', '--force', '--loglevel=error'];
  if (!npm({ ...project, env: { CFLAGS: '-O0', ...project.env } }, 'install', ...flags, ...specs))
    throw new Error(`The install in ${project.cwd} failed.`);

  // npm leaves out an optional dependency that fails to compile, and reports success.
  for (const [name, version] of Object.entries(versions)) {
    const manifest = join(project.cwd, 'node_modules', name, 'package.json');
    if (!existsSync(manifest) || JSON.parse(readFileSync(manifest, 'utf8')).version !== version)
      throw new Error(`npm did not install ${name} ${version} in ${project.cwd}.`);
  }
  writeFileSync(stamp, wanted);
}
