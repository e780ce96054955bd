import { OncewardError } from 'onceward';
import { callbackTransaction } from '../../../dist/testing/conformance/harness/callback-transaction.js';
import { numbered } from '../../../dist/testing/conformance/harness/sql-rows.js';

// The ORMs, as test/support/stores/libraries.ts describes a library.

const rowsOf = (result) => (Array.isArray(result) ? result : []);

/** Tests look for what the driver has thrown, which some ORMs wrap. */
const unwrapped = (error) => Promise.reject(error.driverError ?? error.cause ?? error);

/** Prisma wraps our refusals and keeps their code. It refuses a transaction that it knows has ended by itself, as P2028. */
function fromPrisma(error) {
  const code = error.code === 'P2028' ? 'TRANSACTION_ENDED' : error.code;
  throw /^TRANSACTION_/.test(code) ? new OncewardError(code, error.message) : error;
}

async function poolsOf(engine) {
  if (engine === 'postgres') {
    const { default: pg } = await import('pg');
    return (url) => new pg.Pool({ connectionString: url }).on('error', () => {});
  }
  if (engine === 'sqlite') {
    const { default: Sqlite } = await import('better-sqlite3');
    return (path) => new Sqlite(path);
  }
  const { default: mysql } = await import('mysql2');
  return (url) => mysql.createPool(url);
}

const closing = (pool) => async () => void (await (pool.close?.() ?? (pool.promise?.() ?? pool).end().catch(() => {})));

async function drizzleOver(module, newPool, rowsIn) {
  const [{ drizzleStore }, { sql }, { drizzle }] = await Promise.all([
    import('onceward/drizzle'),
    import('drizzle-orm'),
    import(module),
  ]);
  return {
    connect(url) {
      const pool = newPool(url);
      return { db: drizzle({ client: pool }), close: pool.reserve ? () => pool.end({ timeout: 0 }) : closing(pool) };
    },
    store: ({ db }, options) => drizzleStore(db, options),
    async sql(tx, text, parameters = []) {
      const chunks = text
        .split('?')
        .flatMap((part, index) => [
          sql.raw(part),
          ...parameters.slice(index, index + 1).map((each) => sql.param(each)),
        ]);
      return rowsIn(await tx.execute(sql.join(chunks)).catch(unwrapped));
    },
    begin: ({ db }) => callbackTransaction((work) => db.transaction(work).catch(unwrapped)),
    roots: ({ db }) => [db],
  };
}

export const ORMS = {
  drizzle: async (engine) =>
    engine === 'postgres'
      ? drizzleOver('drizzle-orm/node-postgres', await poolsOf(engine), ({ rows }) => rows)
      : drizzleOver('drizzle-orm/mysql2', await poolsOf(engine), ([rows]) => rowsOf(rows)),

  async 'drizzle-postgres.js'() {
    const { default: postgres } = await import('postgres');
    return drizzleOver(
      'drizzle-orm/postgres-js',
      (url) => postgres(url, { onnotice() {} }),
      (rows) => [...rows],
    );
  },

  async kysely(engine) {
    const [{ kyselyStore }, kysely, newPool] = await Promise.all([
      import('onceward/kysely'),
      import('kysely'),
      poolsOf(engine),
    ]);
    const Dialect = { postgres: kysely.PostgresDialect, sqlite: kysely.SqliteDialect }[engine] ?? kysely.MysqlDialect;
    return {
      connect(url) {
        const pool = newPool(url);
        return {
          pool,
          db: new kysely.Kysely({ dialect: new Dialect({ pool, database: pool }) }),
          close: closing(pool),
        };
      },
      joinsOwnPoolOnly: true,
      store: ({ db, pool }, options) => kyselyStore(db, pool, options),
      sql: async (tx, text, parameters = []) =>
        (await tx.executeQuery(kysely.CompiledQuery.raw(engine === 'postgres' ? numbered(text) : text, parameters)))
          .rows,
      begin: ({ db }) => callbackTransaction((work) => db.transaction().execute(work)),
      roots: ({ db }) => [db],
    };
  },

  async knex(engine) {
    const [{ knexStore }, { default: knex }] = await Promise.all([import('onceward/knex'), import('knex')]);
    const client = { postgres: 'pg', sqlite: 'better-sqlite3' }[engine] ?? 'mysql2';
    return {
      connect(url) {
        const connection = engine === 'sqlite' ? { filename: url } : url;
        const db = knex({ client, connection, useNullAsDefault: true, pool: { min: 0 }, log: { warn() {} } });
        return { db, close: () => db.destroy() };
      },
      store: ({ db }, options) => knexStore(db, options),
      async sql(tx, text, parameters = []) {
        const result = await tx.raw(text, parameters);
        return rowsOf(engine === 'postgres' ? result.rows : engine === 'sqlite' ? result : result[0]);
      },
      begin: ({ db }) => callbackTransaction((work) => db.transaction(work)),
      roots: ({ db }) => [db],
    };
  },

  async typeorm(engine) {
    const [{ typeormStore }, { DataSource }] = await Promise.all([import('onceward/typeorm'), import('typeorm')]);
    return {
      connect(url) {
        const db = new DataSource({ type: engine, url, poolErrorHandler() {}, bigNumberStrings: false });
        return { db, close: () => db.destroy().catch(() => {}) };
      },
      isSlowToConnect: true,
      initialized: (client) => client.db.initialize().then(() => client),
      store: ({ db }, options) => typeormStore(db, options),
      sql: async (tx, text, parameters = []) =>
        rowsOf(await tx.query(engine === 'postgres' ? numbered(text) : text, parameters).catch(unwrapped)),
      begin: ({ db }) => callbackTransaction((work) => db.transaction(work)),
      roots: ({ db }) => [db, db.manager, db.createQueryRunner()],
    };
  },

  async prisma(engine) {
    const isPostgres = engine === 'postgres';
    const [{ prismaAdapter, prismaStore }, { PrismaClient }, { PrismaPg, PrismaMariaDb }] = await Promise.all([
      import('onceward/prisma'),
      import(`../../orms/prisma/generated/${isPostgres ? 'postgres' : 'mysql'}/client.ts`),
      isPostgres ? import('@prisma/adapter-pg') : import('@prisma/adapter-mariadb'),
    ]);
    return {
      connect(url) {
        const adapter = prismaAdapter(
          isPostgres
            ? new PrismaPg(url)
            : new PrismaMariaDb(`${url}?minimumIdle=1&allowPublicKeyRetrieval=true`, { useTextProtocol: true }),
        );
        const db = new PrismaClient({ adapter });
        return { db, adapter, close: () => db.$disconnect() };
      },
      store: ({ db, adapter }, options) => prismaStore(db, adapter, options),
      async sql(tx, text, parameters = []) {
        const method = /^select/.test(text) ? '$queryRawUnsafe' : '$executeRawUnsafe';
        return rowsOf(await tx[method](isPostgres ? numbered(text) : text, ...parameters).catch(fromPrisma));
      },
      begin: ({ db }) => callbackTransaction((work) => db.$transaction(work, { timeout: 60_000, maxWait: 60_000 })),
      roots: ({ db }) => [db],
    };
  },
};
