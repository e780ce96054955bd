import { isUtf8 } from 'node:buffer';
import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { mysqlOnce } from '../servers/mysql.js';
import { queryOnce } from '../servers/postgres.js';
import { redisClients } from '../support/redis-clients.js';
import { server } from '../support/servers.js';
import { loadLibrary } from '../support/stores/libraries.js';

// For each store, `create` gives an empty database with:
//   store()       a new store on it
//   dump(once)    its schema and data, as text that `load` runs without any code of ours
//   schema()      its definitions as the server describes them, and the rows that a migration seeds
//   drop()

const newName = () => `formats_${randomUUID().slice(0, 8)}`;
const isReadable = (bytes) => isUtf8(bytes) && !/\p{Cc}/u.test(bytes.toString());
const quoted = (text) => `'${text.replaceAll("'", "''")}'`;
const SEEDED = /_(migrations|fence|locks)$/;

async function connected(library, url) {
  const { connect, store, sql } = await loadLibrary({ library });
  const client = connect(url);
  return { client, store: () => store(client), sql };
}

async function sqlDump(once, query, { tables, text = quoted, utf8, hex, overriding = '' }) {
  const literal = (value) => {
    if (Buffer.isBuffer(value)) return isReadable(value) ? utf8(text(value.toString())) : hex(value.toString('hex'));
    return typeof value === 'string' ? text(value) : String(value);
  };
  const lines = [once.migrationSql()];
  for (const table of (await query(tables)).map(({ name }) => name).sort()) {
    const rows = await query(`select * from ${table} order by 1`);
    if (SEEDED.test(table)) lines.push(`\ndelete from ${table};`);
    if (rows.length === 0) continue;
    const values = rows.map((row) => `  (${Object.values(row).map(literal).join(', ')})`);
    const columns = Object.keys(rows[0]).join(', ');
    lines.push(`\ninsert into ${table} (${columns}) ${overriding}values\n${values.join(',\n')};`);
  }
  return `${lines.join('\n')}\n`;
}

async function sqlite() {
  const folder = mkdtempSync(join(tmpdir(), 'onceward-test-'));
  const { client, store, sql } = await connected('sqlite', join(folder, 'test.db'));
  const own = client.open().defaultSafeIntegers().exec('pragma journal_mode = wal');
  const query = (text) => sql(own, text);
  return {
    store,
    load: async (text) => void own.exec(text),
    async dump(once) {
      const rows = await sqlDump(once, query, {
        tables: "select name from sqlite_schema where type = 'table' and name like 'onceward%'",
        utf8: (text) => `cast(${text} as blob)`,
        hex: (digits) => `x'${digits}'`,
      });
      const counters = (await query('select * from sqlite_sequence order by name')).map(
        ({ name, seq }) => `update sqlite_sequence set seq = ${seq} where name = '${name}';\n`,
      );
      return `${rows}\n${counters.join('')}`;
    },
    schema: async () => ({
      objects: await query('select name, sql from sqlite_schema order by name'),
      versions: await query('select version from onceward_migrations order by 1'),
    }),
    async drop() {
      client.close();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

async function postgres() {
  const [host, name] = [server('postgres').url, newName()];
  await queryOnce(host, `create database ${name}`);
  const { client, store } = await connected('pg', host.replace(/[^/]*$/, name));
  const query = async (text) => (await client.pool.query(text)).rows;
  const ours = "'public'::regnamespace";
  return {
    store,
    load: query,
    async dump(once) {
      const rows = await sqlDump(once, query, {
        tables: "select tablename as name from pg_tables where schemaname = 'public'",
        utf8: (text) => `convert_to(${text}, 'utf8')`,
        hex: (digits) => `'\\x${digits}'`,
        overriding: 'overriding system value ',
      });
      const counters = (await query('select * from pg_sequences where last_value > 0 order by sequencename')).map(
        ({ sequencename, last_value }) => `select setval('${sequencename}', ${last_value});\n`,
      );
      return `${rows}\n${counters.join('')}`;
    },
    schema: async () => ({
      relations: await query(
        `select relname, relkind, relpersistence, reloptions from pg_class where relnamespace = ${ours} order by 1`,
      ),
      columns: await query(`select table_name, column_name, data_type, character_maximum_length, collation_name,
        is_nullable, column_default, identity_generation, generation_expression
        from information_schema.columns where table_schema = 'public' order by table_name, ordinal_position`),
      indexes: await query("select indexdef from pg_indexes where schemaname = 'public' order by 1"),
      constraints: await query(
        `select conname, pg_get_constraintdef(oid) from pg_constraint where connamespace = ${ours} order by 1`,
      ),
      sequences: await query(
        'select sequencename, data_type, start_value, increment_by, cache_size, cycle from pg_sequences order by 1',
      ),
      functions: await query(`select pg_get_functiondef(oid) from pg_proc where pronamespace = ${ours} order by 1`),
      triggers: await query('select pg_get_triggerdef(oid) from pg_trigger where not tgisinternal order by 1'),
      versions: await query('select version from onceward_migrations order by 1'),
    }),
    async drop() {
      await client.close();
      await queryOnce(host, `drop database ${name} with (force)`);
    },
  };
}

async function mysql() {
  const [host, name] = [server('mysql').url, newName()];
  await mysqlOnce(host, `create database ${name} character set utf8mb4`);
  const url = `${host}/${name}`;
  const { client, store, sql } = await connected('mysql2', url);
  const query = (text) => sql(client.pool, text);
  const tables = 'select table_name as name from information_schema.tables where table_schema = database() order by 1';
  const definition = async (table) =>
    (await query(`show create table ${table.name}`))[0]['Create Table'].replace(/ AUTO_INCREMENT=\d+/, '');
  return {
    store,
    load: (text) => mysqlOnce(url, text),
    dump: (once) =>
      sqlDump(once, query, {
        tables,
        text: (text) => quoted(text.replaceAll('\\', '\\\\')),
        utf8: (text) => `_binary${text}`,
        hex: (digits) => `x'${digits}'`,
      }),
    schema: async () => ({
      tables: await Promise.all((await query(tables)).map(definition)),
      locks: await query('select id from onceward_locks order by 1'),
      versions: await query('select version from onceward_migrations order by 1'),
    }),
    async drop() {
      await client.close();
      await mysqlOnce(host, `drop database ${name}`);
    },
  };
}

/** A command on each line. Bytes are `$utf8` or `$hex`, and a 64-bit integer is `$long`. */
async function mongodb() {
  const { client, store } = await connected('mongodb', `${server('mongodb').url}/${newName()}?directConnection=true`);
  const { db } = client;
  function written(name, value) {
    const raw = this[name];
    if (Buffer.isBuffer(raw)) return isReadable(raw) ? { $utf8: raw.toString() } : { $hex: raw.toString('hex') };
    return typeof raw === 'bigint' ? { $long: String(raw) } : value;
  }
  function read(_, value) {
    if (value?.$long !== undefined) return BigInt(value.$long);
    if (value?.$utf8 !== undefined) return Buffer.from(value.$utf8);
    return value?.$hex === undefined ? value : Buffer.from(value.$hex, 'hex');
  }
  const documents = (name) =>
    db.collection(name).find({}, { sort: '_id', promoteBuffers: true, useBigInt64: true }).toArray();
  async function definitions() {
    const commands = [];
    for (const { name, options } of (await db.listCollections().toArray()).sort((a, b) => (a.name < b.name ? -1 : 1))) {
      const indexes = (await db.collection(name).indexes()).filter((index) => index.name !== '_id_');
      commands.push({ create: name, ...options });
      if (indexes.length > 0)
        commands.push({ createIndexes: name, indexes: indexes.sort((a, b) => (a.name < b.name ? -1 : 1)) });
    }
    return commands;
  }
  return {
    store,
    async load(text) {
      for (const line of text.trim().split('\n')) {
        const { writeErrors } = await db.command(JSON.parse(line, read));
        if (writeErrors) throw new Error(writeErrors[0].errmsg);
      }
    },
    async dump() {
      const commands = await definitions();
      // Holders list the sessions of one server, and mean nothing on another.
      for (const name of commands.flatMap(({ create }) => (create && create !== 'onceward_holders' ? create : [])))
        for (const document of await documents(name)) commands.push({ insert: name, documents: [document] });
      return commands.map((command) => `${JSON.stringify(command, written)}\n`).join('');
    },
    async schema() {
      const seeded = ['locks', 'counters', 'fence', 'migrations'].map((name) => documents(`onceward_${name}`));
      const ids = (await Promise.all(seeded)).map((all) => all.map(({ _id }) => _id));
      return { definitions: await definitions(), ids };
    },
    async drop() {
      await db.dropDatabase();
      await client.close();
    },
  };
}

/** A command on each line, as a JSON array. Its key has the default prefix, and is loaded behind one of the test's. */
async function redis() {
  const { redisStore } = await import('onceward/redis');
  const { client, ready, close } = (await redisClients({ library: 'ioredis', url: server('redis').url }))();
  await ready;
  const own = `${newName()}:`;
  const keys = async () => (await client.keys(`${own}*`)).sort();
  const CONTENTS = {
    string: async (key) => [['SET', await client.get(key)]],
    hash: async (key) => Object.entries(await client.hgetall(key)).map((field) => ['HSET', ...field]),
    set: async (key) => (await client.smembers(key)).map((member) => ['SADD', member]),
    async zset(key) {
      const scored = async (member) => ['ZADD', await client.zscore(key, member), member];
      return Promise.all((await client.call('ZRANGE', key, 0, -1)).map(scored));
    },
  };
  return {
    store: () => redisStore(client, { prefix: `${own}onceward:` }),
    async load(text) {
      const commands = text.trim().split('\n');
      await Promise.all(
        commands.map((line) => JSON.parse(line)).map(([name, key, ...rest]) => client.call(name, own + key, ...rest)),
      );
    },
    async dump() {
      const lines = [];
      // Receipts last a minute, and only the process that wrote one knows its name.
      for (const key of (await keys()).filter((name) => !name.includes(':receipt:'))) {
        const commands = (await CONTENTS[await client.type(key)](key)).sort();
        const expiresAt = await client.call('PEXPIRETIME', key);
        if (expiresAt > 0) commands.push(['PEXPIREAT', String(expiresAt)]);
        for (const [name, ...rest] of commands)
          lines.push(`${JSON.stringify([name, key.slice(own.length), ...rest])}\n`);
      }
      return lines.join('');
    },
    async drop() {
      await Promise.all((await keys()).map((key) => client.del(key)));
      close();
    },
  };
}

export const STORES = {
  sqlite: { create: sqlite, file: 'sqlite.sql', hasTransactions: true },
  postgres: { create: postgres, file: 'postgres.sql', hasTransactions: true },
  mysql: { create: mysql, file: 'mysql.sql', hasTransactions: true },
  mongodb: { create: mongodb, file: 'mongodb.jsonl', hasTransactions: true },
  redis: { create: redis, file: 'redis.jsonl', hasTransactions: false },
};
