import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { unprivileged } from './process.js';
import { RECIPES, type Recipe, type ServerName } from './recipes.js';

const PATH = (process.env.PATH ?? '').split(delimiter);
const folderOf = (program: string, folders: string[]) => folders.find((folder) => existsSync(join(folder, program)));

function cacheFolder(): string {
  const root = fileURLToPath(new URL('../..', import.meta.url));
  // PostgreSQL refuses to run as root, and the user that stands in may have no way into the checkout.
  const isReachable = spawnSync('test', ['-x', root], unprivileged).status === 0;
  return isReachable ? join(root, '.cache', 'servers') : '/var/tmp/onceward-servers';
}

/** The folder with the server's programs, fetched if need be. Undefined if it cannot be had. */
export function install(name: ServerName): string | undefined {
  const { program, conda, debian, maven, build, systemFolders = () => [] }: Recipe = RECIPES[name];
  const prefix = join(cacheFolder(), name);
  const fetched = () =>
    existsSync(join(prefix, '.complete'))
      ? folderOf(
          program,
          ['bin', 'usr/sbin', 'usr/bin', 'lib'].map((folder) => join(prefix, folder)),
        )
      : undefined;
  const system = () => folderOf(program, [...systemFolders(), ...PATH]);
  const manager = ['micromamba', 'mamba', 'conda'].find((each) => folderOf(each, PATH));

  function fetch(steps: () => void): string | undefined {
    console.log(`Fetching ${name} into ${prefix}`);
    try {
      rmSync(prefix, { recursive: true, force: true });
      mkdirSync(dirname(prefix), { recursive: true });
      steps();
      build?.(prefix);
      writeFileSync(join(prefix, '.complete'), '');
    } catch (error) {
      console.error(`Could not fetch ${name}: ${(error as Error).message}`);
    }
    return fetched();
  }

  if (conda && manager) {
    const create = ['create', '-q', '-y', '-p', prefix, '--override-channels', '-c', 'conda-forge', conda];
    return fetched() ?? fetch(() => execFileSync(manager, create, { stdio: 'pipe' })) ?? system();
  }
  if (maven && folderOf('mvn', PATH)) return fetched() ?? fetch(() => copyJars(maven, prefix));
  if (debian && folderOf('apt-get', PATH)) return system() ?? fetched() ?? fetch(() => unpackDebian(debian, prefix));
  return fetched() ?? system();
}

/** Needs no root, and starts no service. */
function unpackDebian(packages: string[], prefix: string): void {
  mkdirSync(prefix);
  execFileSync('apt-get', ['download', ...packages], { cwd: prefix, stdio: 'pipe' });
  for (const file of readdirSync(prefix)) execFileSync('dpkg-deb', ['-x', file, '.'], { cwd: prefix });
}

function copyJars({ artifacts, versionsFrom }: NonNullable<Recipe['maven']>, prefix: string): void {
  const tags = (coordinates: string) => {
    const [group, artifact, version] = coordinates.split(':');
    return `<groupId>${group}</groupId><artifactId>${artifact}</artifactId><version>${version}</version>`;
  };
  const list = (all: string[], extra = '') =>
    `<dependencies>${all.map((each) => `<dependency>${tags(each)}${extra}</dependency>`).join('')}</dependencies>`;
  const versions = list(versionsFrom ? [versionsFrom] : [], '<type>pom</type><scope>import</scope>');
  mkdirSync(prefix);
  writeFileSync(
    join(prefix, 'pom.xml'),
    `<project><modelVersion>4.0.0</modelVersion>${tags('onceward:server:1')}
     <dependencyManagement>${versions}</dependencyManagement>${list(artifacts)}</project>`,
  );
  const flags = ['-DoutputDirectory=lib', '-Dmdep.stripVersion', '-Dmdep.prependGroupId'];
  execFileSync('mvn', ['-q', '-B', 'dependency:copy-dependencies', ...flags], { cwd: prefix, stdio: 'pipe' });
}

/** The environment for a program from an unpacked Debian package, which has its libraries beside it. */
export function withLibraries(bin: string) {
  const folders = ['../lib', '../../lib']
    .map((path) => join(bin, path))
    .filter((path) => bin.includes('servers') && existsSync(path));
  return { LD_LIBRARY_PATH: folders.flatMap((path) => readdirSync(path).map((name) => join(path, name))).join(':') };
}

export function programs(name: ServerName): string {
  const folder = install(name);
  if (!folder) throw new Error(`${name} is missing: ${RECIPES[name].howToGet}.`);
  return folder;
}
