import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { unprivileged } from './process.js';

export type ServerName = 'postgres' | 'rabbitmq' | 'pgbouncer' | 'valkey' | 'redis7' | 'chromium';

interface Recipe {
  program: string;
  conda?: string;
  debian?: string[];
  systemFolders(): string[];
  howToGet: string;
}

const subfolders = (parent: string, child: string) =>
  existsSync(parent) ? readdirSync(parent).map((name) => join(parent, name, child)) : [];

const MICROMAMBA = 'put micromamba on PATH (https://mamba.readthedocs.io), and it is fetched from conda-forge';

export const RECIPES: Record<ServerName, Recipe> = {
  postgres: {
    program: 'initdb',
    conda: 'postgresql=18',
    systemFolders: () => subfolders('/usr/lib/postgresql', 'bin').reverse(),
    howToGet: `${MICROMAMBA}; or install PostgreSQL`,
  },
  rabbitmq: {
    program: 'rabbitmq-server',
    conda: 'rabbitmq-server=4.2',
    systemFolders: () => ['/usr/lib/rabbitmq/bin'],
    howToGet: `${MICROMAMBA}; or install RabbitMQ`,
  },
  valkey: {
    // Valkey's package has this name for it too, so any Redis from 7.2 on can stand in.
    program: 'redis-server',
    conda: 'valkey-server=9',
    systemFolders: () => [],
    howToGet: `${MICROMAMBA}; or install Valkey, or Redis 7.2 or later`,
  },
  redis7: {
    program: 'redis-server',
    conda: 'redis-server=7.0',
    systemFolders: () => [],
    howToGet: `${MICROMAMBA}; or install Redis 7`,
  },
  chromium: {
    program: 'chromium',
    systemFolders: () => [],
    howToGet: 'install it with `apt-get install chromium`, or put a link named `chromium` on PATH',
  },
  pgbouncer: {
    program: 'pgbouncer',
    debian: ['pgbouncer', 'libc-ares2', 'libevent-2.1-7'],
    systemFolders: () => ['/usr/sbin'],
    howToGet: 'install it with `apt-get install pgbouncer` or `brew install pgbouncer`',
  },
};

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
  const { program, conda, debian, systemFolders } = RECIPES[name];
  const prefix = join(cacheFolder(), name);
  const fetched = () =>
    existsSync(join(prefix, '.complete'))
      ? folderOf(program, [join(prefix, 'bin'), join(prefix, 'usr/sbin')])
      : undefined;
  const system = () => folderOf(program, [...systemFolders(), ...PATH]);
  const manager = ['micromamba', 'mamba', 'conda'].find((each) => folderOf(each, PATH));

  function fetch(steps: () => void): string | undefined {
    console.log(`Fetching ${name} into ${prefix}`);
    try {
      rmSync(prefix, { recursive: true, force: true });
      mkdirSync(dirname(prefix), { recursive: true });
      steps();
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
  if (debian && folderOf('apt-get', PATH)) return system() ?? fetched() ?? fetch(() => unpackDebian(debian, prefix));
  return fetched() ?? system();
}

/** Needs no root, and starts no service. */
function unpackDebian(packages: string[], prefix: string): void {
  mkdirSync(prefix);
  execFileSync('apt-get', ['download', ...packages], { cwd: prefix, stdio: 'pipe' });
  for (const file of readdirSync(prefix)) execFileSync('dpkg-deb', ['-x', file, '.'], { cwd: prefix });
}

export function programs(name: ServerName): string {
  const folder = install(name);
  if (!folder) throw new Error(`${name} is missing: ${RECIPES[name].howToGet}.`);
  return folder;
}
