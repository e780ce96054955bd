import { hash } from 'node:crypto';
import { onTestFinished } from 'vitest';
import { sqliteSetUp, temporaryFolder } from '../../../dist/testing/conformance/harness/sqlite.js';
import { queryOnce } from '../../servers/postgres.js';
import { server } from '../servers.js';
import { loadLibrary } from './libraries.js';

export { temporaryFolder };

/** Of this run of Vitest and this place in its pool, since several runs may share a server. */
const OWN = `test_${process.ppid}_${process.env.VITEST_POOL_ID}`;

const inUse = new Set<string>();

/** A name that no other test has just now. Emptying a database costs far less than dropping it and making another. */
function borrowName(kind = '') {
  let name = '';
  for (let index = 0; !name || inUse.has(name); index++) name = `${OWN}_${kind}${index}`;
  inUse.add(name);
  onTestFinished(() => void inUse.delete(name));
  return name;
}

/** Returns the URL of an empty PostgreSQL database on `host`. `via` is what to connect through. */
export async function newDatabase({ settings = {}, host = server('postgres').url, via = host } = {}) {
  const name = borrowName(`${hash('sha1', JSON.stringify(settings)).slice(0, 8)}_`);
  const url = host.replace(/[^/]*$/, name);
  const emptying = `select pg_terminate_backend(pid, 5000) from pg_stat_activity where datname = '${name}' and pid <> pg_backend_pid() and state <> 'idle';
    do $$ declare each text; begin
      for each in select nspname from pg_namespace where nspname !~ '^(pg_|information_schema$)' loop execute format('drop schema %I cascade', each); end loop;
    end $$; create schema public`;
  await queryOnce(url, emptying).catch(async (error) => {
    if (error.code !== '3D000') throw error;
    await queryOnce(host, `create database ${name}`);
    for (const [setting, value] of Object.entries(settings))
      await queryOnce(host, `alter database ${name} set ${setting} = '${value}'`);
  });
  return via.replace(/[^/]*$/, name);
}

async function withOutside(address) {
  const { connect, sql } = await loadLibrary(address);
  const client = connect(address.url);
  onTestFinished(() => client.close());
  return { url: address.url, outside: (text, parameters) => sql(client.pool, text, parameters) };
}

const mysqlEngine = (name) => ({
  async createDatabase({ host = server(name).url }) {
    const { mysqlOnce } = await import('../../servers/mysql.js');
    const database = borrowName();
    await mysqlOnce(host, `drop database if exists ${database}; create database ${database} character set utf8mb4`);
    const url = `${host}/${database}`;
    return { ...(await withOutside({ library: 'mysql2', url })), script: (text) => mysqlOnce(url, text) };
  },
});

export const ENGINES = {
  sqlite: {
    async createDatabase() {
      const { path, outside, script } = sqliteSetUp();
      return { path, url: path, outside, script };
    },
  },
  postgres: {
    async createDatabase(where) {
      const url = await newDatabase(where);
      return { ...(await withOutside({ library: 'pg', url })), script: (text) => queryOnce(url, text) };
    },
  },
  mysql: mysqlEngine('mysql'),
  mariadb: mysqlEngine('mariadb'),
  mongodb: {
    async createDatabase({ host = server('mongodb').url, isMigrated = false }) {
      // Making our collections takes long, so where a test would migrate anyway they are only emptied.
      const url = `${host}/${borrowName(isMigrated ? 'migrated_' : '')}?directConnection=true`;
      const { db, close } = (await loadLibrary({ library: 'mongodb' })).connect(url);
      onTestFinished(close);
      const held = (await db.collection('onceward_holders').find().toArray()).flatMap(({ sessions }) => sessions);
      if (held.length > 0) await db.admin().command({ killSessions: held });
      const empty = (collection) =>
        isMigrated && /^(onceward_|ledger$)/.test(collection.collectionName)
          ? /_(migrations|locks|fence)$/.test(collection.collectionName) ||
            collection.deleteMany({}, { writeConcern: { w: 1 } })
          : collection.drop();
      await Promise.all((await db.collections()).map(empty));
      return { url, db };
    },
  },
};
