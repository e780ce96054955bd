import { PrismaMariaDb } from '@prisma/adapter-mariadb';
import { PrismaPg } from '@prisma/adapter-pg';
import { eq } from 'drizzle-orm';
import { int, mysqlTable, varchar } from 'drizzle-orm/mysql-core';
import { drizzle as drizzleMysql } from 'drizzle-orm/mysql2';
import { drizzle as drizzlePg } from 'drizzle-orm/node-postgres';
import { integer, pgTable, text } from 'drizzle-orm/pg-core';
import { drizzle as drizzlePostgresJs } from 'drizzle-orm/postgres-js';
import knex from 'knex';
import { Kysely, MysqlDialect, PostgresDialect } from 'kysely';
import mysql from 'mysql2/promise';
import { createOnce, uniqueIndex } from 'onceward';
import { drizzleStore } from 'onceward/drizzle';
import { knexStore } from 'onceward/knex';
import { kyselyStore } from 'onceward/kysely';
import { prismaAdapter, prismaStore } from 'onceward/prisma';
import { typeormStore } from 'onceward/typeorm';
import postgres from 'postgres';
import { DataSource, EntitySchema } from 'typeorm';
import { describe, expect, onTestFinished, test } from 'vitest';
import { newPool } from '../support/databases.js';
import { ENGINES } from '../support/stores/engines.js';
import { coded } from '../support/waiting.js';
import { PrismaClient as MysqlPrisma } from './prisma/generated/mysql/client.js';
import { PrismaClient as PgPrisma } from './prisma/generated/postgres/client.js';

// The conformance suites send raw SQL through each ORM. These go through its models and query builders.
//   transaction(on, work)   the ORM's own: a new one on `db`, and a nested one on a `tx`

function mysqlPool(url) {
  const pool = mysql.createPool(url);
  onTestFinished(() => pool.end());
  return pool;
}

const drizzleModels = (db, payments) => ({
  db,
  store: drizzleStore(db),
  insert: (tx, row) => tx.insert(payments).values(row),
  find: (tx, id) => tx.query.payments.findFirst({ where: eq(payments.id, id) }),
});

const pgPayments = pgTable('payments', { id: text().primaryKey(), cents: integer() });

const ORMS = {
  prisma(isPg, url) {
    const adapter = prismaAdapter(
      isPg ? new PrismaPg(url) : new PrismaMariaDb(`${url}?minimumIdle=1&allowPublicKeyRetrieval=true`),
    );
    const db = new (isPg ? PgPrisma : MysqlPrisma)({ adapter });
    onTestFinished(() => db.$disconnect());
    return {
      db,
      store: prismaStore(db, adapter),
      insert: (tx, data) => tx.payment.create({ data }),
      find: (tx, id) => tx.payment.findUnique({ where: { id } }),
      transaction: (on, work) => on.$transaction(work, { timeout: 60_000, maxWait: 60_000 }),
    };
  },

  drizzle(isPg, url) {
    if (isPg) return drizzleModels(drizzlePg({ client: newPool(url), schema: { payments: pgPayments } }), pgPayments);
    const payments = mysqlTable('payments', { id: varchar({ length: 20 }).primaryKey(), cents: int() });
    return drizzleModels(drizzleMysql({ client: mysqlPool(url), schema: { payments }, mode: 'default' }), payments);
  },

  'drizzle over postgres.js'(_, url) {
    const client = postgres(url, { onnotice() {} });
    onTestFinished(() => client.end({ timeout: 0 }));
    return drizzleModels(drizzlePostgresJs({ client, schema: { payments: pgPayments } }), pgPayments);
  },

  kysely(isPg, url) {
    const pool = isPg ? newPool(url) : mysqlPool(url).pool;
    const db = new Kysely({ dialect: new (isPg ? PostgresDialect : MysqlDialect)({ pool }) });
    return {
      db,
      store: kyselyStore(db, pool),
      insert: (tx, row) => tx.insertInto('payments').values(row).execute(),
      find: (tx, id) => tx.selectFrom('payments').selectAll().where('id', '=', id).executeTakeFirst(),
      transaction: (on, work) => on.transaction().execute(work),
    };
  },

  knex(isPg, connection) {
    const db = knex({ client: isPg ? 'pg' : 'mysql2', connection, pool: { min: 0 } });
    onTestFinished(() => db.destroy());
    return {
      db,
      store: knexStore(db),
      insert: (tx, row) => tx('payments').insert(row),
      find: (tx, id) => tx('payments').where({ id }).first(),
    };
  },

  async typeorm(isPg, url) {
    const columns = { id: { type: String, primary: true }, cents: { type: Number } };
    const Payment = new EntitySchema({ name: 'Payment', tableName: 'payments', columns });
    const db = await new DataSource({ type: isPg ? 'postgres' : 'mysql', url, entities: [Payment] }).initialize();
    onTestFinished(() => db.destroy());
    return {
      db,
      store: typeormStore(db),
      insert: (tx, row) => tx.getRepository(Payment).insert({ ...row }),
      // Unlike `insert`, it begins and commits a transaction where it finds none.
      save: (tx, row) => tx.save(Payment, { ...row }),
      find: (tx, id) => tx.findOneBy(Payment, { id }),
    };
  },
};

const PAIRS = Object.keys(ORMS).flatMap((orm) =>
  (orm.endsWith('postgres.js') ? ['postgres'] : ['postgres', 'mysql']).map((engine) => [orm, engine]),
);

const key = (p) => p.id;
const failure = new Error('no');

describe.each(PAIRS)('%s on %s', (orm, engine) => {
  async function start() {
    const { url, script, outside } = await ENGINES[engine].createDatabase({});
    await script(`create table payments (id varchar(20) not null, cents integer not null,
      constraint payments_key unique (id), constraint payments_cents unique (cents))`);
    const models = await ORMS[orm](engine === 'postgres', url);
    const once = createOnce({ name: 'shop', logger: false, cleanup: false, store: models.store });
    onTestFinished(() => once.close());
    await once.migrate();
    const ids = async () => (await outside('select id from payments order by id')).map(key);
    return { once, ids, save: models.insert, transaction: (on, work) => on.transaction(work), ...models };
  }

  test('a write is made once, and is undone by a throw or with the application’s transaction', async () => {
    const { once, ids, db, save, find, transaction } = await start();
    let [runs, isFailing] = [0, true];
    const pay = once.atomic('pay', {
      key,
      async handle(p, { tx }) {
        runs++;
        await save(tx, p);
        if (isFailing) throw failure;
        return (await find(tx, p.id)).cents;
      },
    });
    const a = { id: 'a', cents: 1 };
    await expect(pay(a)).rejects.toBe(failure);
    isFailing = false;
    const abandoned = transaction(db, (tx) => pay(a, { tx }).then(() => Promise.reject(failure)));
    await expect(abandoned).rejects.toBe(failure);
    expect([await ids(), runs]).toEqual([[], 2]);
    expect([await pay(a), await pay(a), await ids(), runs]).toEqual([1, 1, ['a'], 3]);
  });

  // Kysely has no nested transactions.
  if (orm !== 'kysely') {
    test('a nested transaction undoes only its part, and commits nothing by itself', async () => {
      const { once, ids, insert, transaction } = await start();
      const pay = once.atomic('pay', {
        key,
        async handle({ isFailing }, { tx }) {
          await insert(tx, { id: 'before', cents: 1 });
          const undone = transaction(tx, async (inner) => {
            await insert(inner, { id: 'undone', cents: 2 });
            await insert(inner, { id: 'before', cents: 3 });
          });
          await expect(undone).rejects.toThrow(/duplicate|unique|Failed query: insert/i);
          await transaction(tx, async (inner) => void (await insert(inner, { id: 'nested', cents: 4 })));
          await insert(tx, { id: 'after', cents: 5 });
          if (isFailing) throw failure;
        },
      });
      await expect(pay({ id: 1, isFailing: true })).rejects.toBe(failure);
      expect(await ids()).toEqual([]);
      await pay({ id: 2 });
      expect(await ids()).toEqual(['after', 'before', 'nested']);
    });

    test('a handler’s nested transaction leaves the caller’s savepoint alone', async () => {
      const { once, ids, db, insert, transaction } = await start();
      const pay = once.atomic('pay', {
        key,
        handle: async (p, { tx }) => void (await transaction(tx, async (inner) => void (await insert(inner, p)))),
      });
      await transaction(db, async (outer) => {
        await insert(outer, { id: 'kept', cents: 1 });
        const undone = transaction(outer, async (tx) => {
          await insert(tx, { id: 'undone', cents: 2 });
          await pay({ id: 'a', cents: 3 }, { tx });
          throw failure;
        });
        await expect(undone).rejects.toBe(failure);
      });
      expect(await ids()).toEqual(['kept']);
      expect((await pay.attempt({ id: 'a', cents: 3 })).status).toBe('applied');
    });
  }

  test('uniqueIndex recognises a violation of its own index, and no other', async () => {
    const { once, ids, insert, find } = await start();
    const pay = once.atomic('pay', {
      guard: uniqueIndex('payments_key', { same: async (p, { tx }) => (await find(tx, p.id))?.cents === p.cents }),
      handle: async (p, { tx }) => void (await insert(tx, p)),
    });
    const statusOf = async (id, cents) => (await pay.attempt({ id, cents })).status;
    expect([await statusOf('a', 1), await statusOf('a', 1), await statusOf('a', 2)]).toEqual([
      'applied',
      'stale',
      'conflict',
    ]);
    await expect(pay({ id: 'b', cents: 1 })).rejects.toThrow(/duplicate|unique|Failed query: insert/i);
    expect(await ids()).toEqual(['a']);
  });

  if (engine === 'postgres') {
    test('a swallowed SQL error does not pass for a commit', async () => {
      const { once, ids, db, insert, transaction } = await start();
      async function swallow(tx) {
        await insert(tx, { id: 'lost', cents: 1 });
        await insert(tx, { id: 'lost', cents: 2 }).catch(() => {});
      }
      const pay = once.atomic('pay', { key, handle: (_, { tx }) => swallow(tx) });
      const aborted = coded('TRANSACTION_ABORTED');
      await expect(pay({ id: 1 })).rejects.toMatchObject(aborted);
      await expect(once.transaction(swallow)).rejects.toMatchObject(aborted);
      await expect(transaction(db, (tx) => pay({ id: 1 }, { tx }))).rejects.toMatchObject(aborted);
      expect(await ids()).toEqual([]);
    });
  }

  test('a transaction that a handler opens on the root client is a separate one', async () => {
    const { once, ids, db, insert, find, transaction } = await start();
    let seen: unknown = 'not read';
    const pay = once.atomic('pay', {
      key,
      async handle(p, { tx }) {
        await insert(tx, p);
        await transaction(db, async (separate) => {
          seen = await find(separate, p.id);
          await insert(separate, { id: 'separate', cents: 2 });
        });
        throw failure;
      },
    });
    await expect(pay({ id: 'a', cents: 1 })).rejects.toBe(failure);
    expect([seen ?? null, await ids()]).toEqual([null, ['separate']]);
  });
});
