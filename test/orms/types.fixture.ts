import { PrismaPg } from '@prisma/adapter-pg';
import * as mysqlCore from 'drizzle-orm/mysql-core';
import { drizzle as drizzleMysql } from 'drizzle-orm/mysql2';
import { drizzle as drizzlePg } from 'drizzle-orm/node-postgres';
import { integer, pgTable, text } from 'drizzle-orm/pg-core';
import { drizzle as drizzlePostgresJs } from 'drizzle-orm/postgres-js';
import type { Knex } from 'knex';
import type { Kysely, Transaction } from 'kysely';
import type { ClientSession, Db } from 'mongodb';
import type * as mysql from 'mysql2/promise';
import { createOnce } from 'onceward';
import { drizzleStore } from 'onceward/drizzle';
import { knexStore } from 'onceward/knex';
import { kyselyStore } from 'onceward/kysely';
import { mongodbStore } from 'onceward/mongodb';
import { mysqlStore } from 'onceward/mysql';
import { postgresStore } from 'onceward/postgres';
import { prismaAdapter, prismaStore } from 'onceward/prisma';
import { typeormStore } from 'onceward/typeorm';
import type { Pool } from 'pg';
import postgres from 'postgres';
import type { DataSource, EntityManager } from 'typeorm';
import { expectTypeOf } from 'vitest';
import { PrismaClient } from './prisma/generated/postgres/client.js';

// Compiled by types.test.ts, never run.

type Payment = { id: string; cents: number };

declare module 'knex/types/tables.js' {
  interface Tables {
    payments: Payment;
  }
}

declare const payment: Payment;
declare const pool: Pool;
declare const mysqlPool: mysql.Pool;
const name = 'types';
const key = (p: Payment) => p.id;

export async function onPrisma() {
  const adapter = prismaAdapter(new PrismaPg(pool));
  const prisma = new PrismaClient({ adapter });
  const once = createOnce({ name, store: prismaStore(prisma, adapter) });
  const pay = once.atomic('pay', {
    key,
    async handle(data, { tx }) {
      // @ts-expect-error no such model
      tx.refund;
      // @ts-expect-error no such column
      await tx.payment.findMany({ where: { euros: 1 } });
      // @ts-expect-error a transaction is not the client
      await tx.$disconnect();
      return tx.payment.create({ data });
    },
  });
  expectTypeOf(await prisma.$transaction((tx) => pay(payment, { tx }))).toEqualTypeOf<Payment>();
  await prisma.$transaction((tx) => once.emit(tx, 'paid', payment));
  // @ts-expect-error not Prisma's transaction
  await pay(payment, { tx: pool });

  const extended = prisma.$extends({
    result: { payment: { euros: { needs: { cents: true }, compute: ({ cents }) => cents / 100 } } },
  });
  const convert = createOnce({ name, store: prismaStore(extended, adapter) }).atomic('convert', {
    key,
    handle: async (data, { tx }) => (await tx.payment.create({ data })).euros,
  });
  expectTypeOf(await extended.$transaction((tx) => convert(payment, { tx }))).toEqualTypeOf<number>();
}

const payments = pgTable('payments', { id: text().primaryKey(), cents: integer().notNull() });

export async function onDrizzle() {
  const db = drizzlePg({ client: pool, schema: { payments } });
  const once = createOnce({ name, store: drizzleStore(db) });
  const pay = once.atomic('pay', {
    key,
    async handle(p, { tx }) {
      await tx.insert(payments).values(p);
      // @ts-expect-error no such table
      tx.query.refunds;
      // @ts-expect-error no such column
      await tx.update(payments).set({ euros: 1 });
      return tx.query.payments.findMany();
    },
  });
  expectTypeOf(await db.transaction((tx) => pay(payment, { tx }))).toEqualTypeOf<Payment[]>();
  await db.transaction((tx) => once.emit(tx, 'paid', payment));
  // @ts-expect-error the root is not a transaction
  await pay(payment, { tx: db });
}

export async function onDrizzleOverPostgresJs() {
  const db = drizzlePostgresJs({ client: postgres(), schema: { payments } });
  const list = createOnce({ name, store: drizzleStore(db) }).atomic('list', {
    key,
    handle: async (_, { tx }) => tx.query.payments.findMany(),
  });
  expectTypeOf(await db.transaction((tx) => list(payment, { tx }))).toEqualTypeOf<Payment[]>();
}

export async function onDrizzleOverMysql() {
  const { mysqlTable, text, int } = mysqlCore;
  const schema = { payments: mysqlTable('payments', { id: text().primaryKey(), cents: int().notNull() }) };
  const db = drizzleMysql({ client: mysqlPool, schema, mode: 'default' });
  const list = createOnce({ name, store: drizzleStore(db) }).atomic('list', {
    key,
    async handle(p, { tx }) {
      // @ts-expect-error a table of another database
      await tx.insert(payments).values(p);
      return tx.query.payments.findMany();
    },
  });
  expectTypeOf(await db.transaction((tx) => list(payment, { tx }))).toEqualTypeOf<Payment[]>();
}

export async function onKysely(db: Kysely<{ payments: Payment }>) {
  const once = createOnce({ name, store: kyselyStore(db, pool) });
  const pay = once.atomic('pay', {
    key,
    handle(p, { tx }) {
      expectTypeOf(tx).toEqualTypeOf<Transaction<{ payments: Payment }>>();
      // @ts-expect-error no such table
      tx.selectFrom('refunds');
      // @ts-expect-error no such column
      tx.selectFrom('payments').select('euros');
      return tx.insertInto('payments').values(p).returningAll().executeTakeFirstOrThrow();
    },
  });
  expectTypeOf(await db.transaction().execute((tx) => pay(payment, { tx }))).toEqualTypeOf<Payment>();
  await once.emit(await db.startTransaction().execute(), 'paid', payment);
  // @ts-expect-error the root is not a transaction
  await pay(payment, { tx: db });
}

export async function onKnex(db: Knex) {
  const once = createOnce({ name, store: knexStore(db) });
  const pay = once.atomic('pay', {
    key,
    async handle(p, { tx }) {
      expectTypeOf(tx).toEqualTypeOf<Knex.Transaction>();
      // @ts-expect-error no such column
      await tx('payments').insert({ euros: 1 });
      return await tx('payments').insert(p).returning('*');
    },
  });
  expectTypeOf(await db.transaction((tx) => pay(payment, { tx }))).toEqualTypeOf<Payment[]>();
  await once.emit(await db.transaction(), 'paid', payment);
  // @ts-expect-error the root is not a transaction
  await pay(payment, { tx: db });
}

declare class PaymentEntity {
  id: string;
  cents: number;
}

export async function onTypeorm(dataSource: DataSource) {
  const once = createOnce({ name, store: typeormStore(dataSource) });
  const pay = once.atomic('pay', {
    key,
    async handle({ id }, { tx }) {
      expectTypeOf(tx).toEqualTypeOf<EntityManager>();
      // @ts-expect-error no such column
      await tx.findBy(PaymentEntity, { euros: 1 });
      return tx.findOneByOrFail(PaymentEntity, { id });
    },
  });
  expectTypeOf(await dataSource.transaction((tx) => pay(payment, { tx }))).toEqualTypeOf<PaymentEntity>();
  await pay(payment, { tx: dataSource.createQueryRunner() });
  await once.emit(dataSource.createQueryRunner(), 'paid', payment);
  // @ts-expect-error the root is not a transaction
  await pay(payment, { tx: dataSource });
}

export async function onPostgresJs() {
  const sql = postgres({ types: { big: postgres.BigInt } });
  const once = createOnce({ name, store: postgresStore(sql) });
  const pay = once.atomic('pay', {
    key,
    async handle(p, { tx }) {
      // @ts-expect-error no such custom type
      tx.typed.money(1n);
      // @ts-expect-error the custom type's own input applies
      tx.typed.big('1');
      return [...(await tx<Payment[]>`insert into payments values (${p.id}, ${tx.typed.big(1n)}) returning *`)];
    },
  });
  expectTypeOf(await sql.begin((tx) => pay(payment, { tx }))).toEqualTypeOf<Payment[]>();
  await sql.begin((tx) => once.emit(tx, 'paid', payment));
  // @ts-expect-error the root is not a transaction
  await pay(payment, { tx: sql });
}

export async function onMysql2(connection: mysql.Connection) {
  const once = createOnce({ name, store: mysqlStore(mysqlPool) });
  const pay = once.atomic('pay', {
    key,
    async handle(p, { tx }) {
      expectTypeOf(tx).toEqualTypeOf<mysql.PoolConnection>();
      return (await tx.query<mysql.ResultSetHeader>('insert into payments set ?', [p]))[0].affectedRows;
    },
  });
  expectTypeOf(await pay(payment, { tx: await mysqlPool.getConnection() })).toEqualTypeOf<number>();
  await once.emit(connection, 'paid', payment);
  // @ts-expect-error not a connection of mysql2
  await pay(payment, { tx: await pool.connect() });
}

export async function onMongodb(db: Db) {
  const once = createOnce({ name, store: mongodbStore(db) });
  const collection = db.collection<Payment>('payments');
  const pay = once.atomic('pay', {
    key,
    async handle(p, { tx }) {
      expectTypeOf(tx).toEqualTypeOf<ClientSession>();
      return (await collection.insertOne(p, { session: tx })).acknowledged;
    },
  });
  expectTypeOf(await pay(payment, { tx: db.client.startSession() })).toEqualTypeOf<boolean>();
  await once.emit(db.client.startSession(), 'paid', payment);
  // @ts-expect-error a database is not a session
  await pay(payment, { tx: db });
}
