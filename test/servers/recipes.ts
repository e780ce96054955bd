import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

export interface Recipe {
  /** The file by which its folder is known. */
  program: string;
  conda?: string;
  debian?: string[];
  /** Maven coordinates, and those of a parent that fixes the versions of their dependencies. */
  maven?: { artifacts: string[]; versionsFrom?: string };
  /** Runs in the new folder, after the fetch. */
  build?(prefix: string): void;
  systemFolders?(): string[];
  howToGet: string;
}

const subfolders = (parent: string, child: string) =>
  existsSync(parent) ? readdirSync(parent).map((name) => join(parent, name, child)) : [];

const MICROMAMBA = 'put micromamba on PATH (https://mamba.readthedocs.io), and it is fetched from conda-forge';

const MAVEN = 'install Java 17 or later and Maven, and it is fetched from Maven Central';

export const RECIPES = {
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
    howToGet: `${MICROMAMBA}; or install Valkey, or Redis 7.2 or later`,
  },
  redis7: {
    program: 'redis-server',
    conda: 'redis-server=7.0',
    howToGet: `${MICROMAMBA}; or install Redis 7`,
  },
  chromium: {
    program: 'chromium',
    howToGet: 'install it with `apt-get install chromium`, or put a link named `chromium` on PATH',
  },
  pgbouncer: {
    program: 'pgbouncer',
    debian: ['pgbouncer', 'libc-ares2', 'libevent-2.1-7'],
    systemFolders: () => ['/usr/sbin'],
    howToGet: 'install it with `apt-get install pgbouncer` or `brew install pgbouncer`',
  },
  mysql: { program: 'mysqld', conda: 'mysql-server=9', howToGet: `${MICROMAMBA}; or install MySQL 8.0 or later` },
  mariadb: {
    program: 'mariadbd',
    debian: ['mariadb-server-core', 'libaio1', 'liburing2'],
    systemFolders: () => ['/usr/sbin'],
    howToGet: 'install it with `apt-get install mariadb-server-core` or `brew install mariadb`',
  },
  mongodb: { program: 'mongod', conda: 'mongodb=8', howToGet: `${MICROMAMBA}; or install MongoDB` },
  nats: {
    program: 'nats-server',
    debian: ['nats-server'],
    systemFolders: () => ['/usr/sbin'],
    howToGet: 'install it with `apt-get install nats-server` or `brew install nats-server`',
  },
  kafka: {
    program: 'org.apache.kafka.kafka_2.13.jar',
    maven: { artifacts: ['org.apache.kafka:kafka_2.13:4.2.1', 'org.slf4j:slf4j-simple:1.7.36'] },
    howToGet: MAVEN,
  },
  pulsar: {
    program: 'org.apache.pulsar.pulsar-broker.jar',
    maven: { artifacts: ['org.apache.pulsar:pulsar-broker:4.2.4'], versionsFrom: 'org.apache.pulsar:pulsar:4.2.4' },
    howToGet: MAVEN,
  },
  pulsarClient: {
    program: 'libpulsar.so',
    conda: 'libpulsar=4.1.0',
    build: buildPulsarClient,
    howToGet: `on Linux with a C++ compiler, ${MICROMAMBA}`,
  },
  elasticmq: {
    program: 'org.elasticmq.elasticmq-server_2.13.jar',
    maven: { artifacts: ['org.elasticmq:elasticmq-server_2.13:1.6.14'] },
    howToGet: MAVEN,
  },
  node24: { program: 'node', conda: 'nodejs=24', howToGet: `${MICROMAMBA}; or run this on Node 24 or later` },
} satisfies Record<string, Recipe>;

export type ServerName = keyof typeof RECIPES;

/** Against conda-forge's library, since the package would download its binary from outside the registry. */
function buildPulsarClient(prefix: string): void {
  writeFileSync(join(prefix, 'package.json'), '{}');
  execFileSync('npm', ['install', '--ignore-scripts', 'pulsar-client@1.17.0'], { cwd: prefix, stdio: 'pipe' });
  const lib = join(prefix, 'lib');
  const flags = { CXXFLAGS: `-I${prefix}/include -O1`, LDFLAGS: `-L${lib}`, LD_LIBRARY_PATH: lib, JOBS: 'max' };
  const options = {
    cwd: join(prefix, 'node_modules/pulsar-client'),
    env: { ...process.env, ...flags },
    stdio: 'pipe' as const,
  };
  execFileSync('npx', ['--no', 'node-pre-gyp', 'configure', 'build'], options);
  execFileSync(process.execPath, ['GenCertFile.js'], options);
}
