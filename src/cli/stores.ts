import { existsSync } from 'node:fs';
import { unescape as unescapeUrl } from 'node:querystring';
import { fileURLToPath } from 'node:url';
import { codeOf, OncewardError } from '../core/errors.js';
import type { LeaseStore } from '../core/store.js';
import { storeUnavailable } from '../core/store-faults.js';
import { usageError } from './exit.js';
import { keepSecret } from './output.js';

export interface Address {
  url?: string | undefined;
  prefix?: string | undefined;
  schema?: string | undefined;
}

type Open = (url: string, options: Omit<Address, 'url'>) => Promise<LeaseStore>;

const CONNECTIONS = 4;
const CONNECT_MS = 5000;

/** Uses whichever of the drivers the project has. Connections end with the process. */
function withDriver(drivers: Record<string, Open>): Open {
  return async (url, options) => {
    for (const [name, open] of Object.entries(drivers)) {
      try {
        await import(name);
      } catch (error) {
        if (codeOf(error) === 'ERR_MODULE_NOT_FOUND') continue;
        throw error;
      }
      return open(url, options).catch((error: unknown) =>
        Promise.reject(error instanceof OncewardError ? error : storeUnavailable(error)),
      );
    }
    throw new OncewardError(
      'STORE_UNAVAILABLE',
      `This store needs its driver. Run \`npm install ${Object.keys(drivers)[0]}\`.`,
    );
  };
}

const postgres = withDriver({
  async pg(connectionString, options) {
    const [{ default: pg }, { pgStore }] = await Promise.all([import('pg'), import('../stores/pg.js')]);
    return pgStore(new pg.Pool({ connectionString, max: CONNECTIONS, connectionTimeoutMillis: CONNECT_MS }), options);
  },
  async postgres(url, options) {
    const [{ default: connect }, { postgresStore }] = await Promise.all([
      import('postgres'),
      import('../stores/postgres.js'),
    ]);
    return postgresStore(
      connect(url, { max: CONNECTIONS, connect_timeout: CONNECT_MS / 1000, onnotice() {} }),
      options,
    );
  },
});

const mysql = withDriver({
  async mysql2(uri, options) {
    const [{ createPool }, { mysqlStore }] = await Promise.all([import('mysql2'), import('../stores/mysql.js')]);
    return mysqlStore(createPool({ uri, connectionLimit: CONNECTIONS, connectTimeout: CONNECT_MS }), options);
  },
});

const mongodb = withDriver({
  async mongodb(url, options) {
    const [{ MongoClient }, { mongodbStore }] = await Promise.all([import('mongodb'), import('../stores/mongodb.js')]);
    return mongodbStore(new MongoClient(url, { serverSelectionTimeoutMS: CONNECT_MS }).db(), options);
  },
});

const isCluster = (info: unknown): boolean => String(info).includes('cluster_enabled:1');
const ignore = (): void => {};

/** It makes no calls, so it may look at a server that could forget them. `doctor` says if it is one. */
async function onRedis(
  client: { isOpen: boolean } | { status: string },
  prefix: string | undefined,
): Promise<LeaseStore> {
  return (await import('../stores/redis.js')).redisStore(client, { prefix, durability: 'best-effort' });
}

const redis = withDriver({
  async redis(url, { prefix }) {
    const { createClient, createCluster } = await import('redis');
    let hasConnected = false;
    const socket = { connectTimeout: CONNECT_MS, reconnectStrategy: () => hasConnected && 1000 };
    const node = await createClient({ url, socket }).on('error', ignore).connect();
    hasConnected = true;
    if (!isCluster(await node.info('cluster').catch(ignore))) return onRedis(node, prefix);
    const { username, password } = node.options;
    node.destroy();
    const defaults = {
      ...(username && { username }),
      ...(password && { password }),
      ...(url.startsWith('rediss:') && { socket: { tls: true as const } }),
    };
    return onRedis(
      await createCluster({ rootNodes: [{ url }], defaults })
        .on('error', ignore)
        .connect(),
      prefix,
    );
  },
  async ioredis(url, { prefix }) {
    const { Cluster, Redis } = await import('ioredis');
    const node = new Redis(url, { lazyConnect: true, connectTimeout: CONNECT_MS }).on('error', ignore);
    await node.connect();
    if (!isCluster(await node.info('cluster').catch(ignore))) return onRedis(node, prefix);
    const { username, password, tls } = node.options;
    node.disconnect();
    return onRedis(new Cluster([url], { redisOptions: { username, password, tls } }).on('error', ignore), prefix);
  },
});

const SERVERS: Record<string, [open: Open, scheme: string]> = {
  postgres: [postgres, 'postgres'],
  postgresql: [postgres, 'postgres'],
  mysql: [mysql, 'mysql'],
  mariadb: [mysql, 'mysql'],
  mongodb: [mongodb, 'mongodb'],
  'mongodb+srv': [mongodb, 'mongodb+srv'],
  redis: [redis, 'redis'],
  rediss: [redis, 'rediss'],
  valkey: [redis, 'redis'],
  valkeys: [redis, 'rediss'],
};

const FORMS = 'a postgres://, mysql://, mongodb:// or redis:// URL, or the path of a SQLite file';

/** No error shows the address, since it may hold a password in any form. Only `mayCreate` makes a SQLite file. */
export async function openStore({ url: given = '', prefix, schema }: Address, mayCreate: boolean): Promise<LeaseStore> {
  // As it comes out of a .env file that nothing has parsed.
  const url = given.trim().replace(/^(["'])(.*)\1$/, '$2');
  if (!url) throw usageError(`Name the store with --url or ONCEWARD_URL: ${FORMS}.`);
  const password = /:\/\/[^:/]*:(.*)@/.exec(url)?.[1] ?? '';
  for (const spelling of [password, unescapeUrl(password)]) keepSecret(spelling);

  const scheme = /^([a-z][a-z\d+]+):/i.exec(url)?.[1]?.toLowerCase() ?? '';
  const [open, usual] = (Object.hasOwn(SERVERS, scheme) && SERVERS[scheme]) || [];
  if (schema !== undefined && open !== postgres && open !== mysql)
    throw usageError('--schema is for PostgreSQL and MySQL.');
  if (open) return open(usual + url.slice(scheme.length), { prefix, schema });

  const path = url.startsWith('file://') ? fileURLToPath(url) : url.replace(/^(?:sqlite:(?:\/\/)?|file:)/i, '');
  if (!existsSync(path) && (!mayCreate || /:\/\/|password=|:.*@/i.test(path)))
    throw usageError(`There is no such file. The store must be ${FORMS}.`);
  return (await import('../stores/sqlite.js')).sqliteStore(path, { prefix });
}
