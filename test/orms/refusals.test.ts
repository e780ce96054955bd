import { PrismaPg } from '@prisma/adapter-pg';
import Sqlite from 'better-sqlite3';
import { drizzle } from 'drizzle-orm/better-sqlite3';
import { createOnce } from 'onceward';
import { drizzleStore } from 'onceward/drizzle';
import { prismaAdapter, prismaStore } from 'onceward/prisma';
import { typeormStore } from 'onceward/typeorm';
import { DataSource } from 'typeorm';
import { describe, expect, onTestFinished, test } from 'vitest';
import { ENGINES } from '../support/stores/engines.js';
import { PrismaClient } from './prisma/generated/postgres/client.js';

const refusal = (pattern) =>
  expect.objectContaining({ code: 'INVALID_OPTION', message: expect.stringMatching(pattern) });

describe('on SQLite', () => {
  test('Drizzle is refused', () => {
    const client = new Sqlite(':memory:');
    onTestFinished(() => void client.close());
    expect(() => drizzleStore(drizzle({ client }))).toThrow(refusal(/Drizzle.*SQLite.*sqliteStore/));
  });

  test('TypeORM is refused', async () => {
    const db = await new DataSource({ type: 'better-sqlite3', database: ':memory:' }).initialize();
    onTestFinished(() => db.destroy());
    expect(() => typeormStore(db)).toThrow(refusal(/On SQLite, TypeORM/));
  });

  test('Prisma is refused', () => {
    // A stand-in, since the adapter is refused by its name before anything connects.
    const adapter = prismaAdapter({ adapterName: '@prisma/adapter-better-sqlite3', async connect() {} });
    expect(() => prismaStore({}, adapter)).toThrow(refusal(/On SQLite, Prisma/));
  });
});

describe('prismaStore refuses an adapter', () => {
  const notItsOwn = refusal(/needs the adapter that the client has/);

  async function connect(wrap = prismaAdapter) {
    const { url, script, outside } = await ENGINES.postgres.createDatabase({});
    await script('create table payments (id text primary key, cents integer)');
    const adapter = wrap(new PrismaPg(url));
    const prisma = new PrismaClient({ adapter });
    onTestFinished(() => prisma.$disconnect());
    return { url, adapter, prisma, payments: () => outside('select id from payments') };
  }

  function onceOn(prisma, adapter) {
    const once = createOnce({ name: 'shop', logger: false, cleanup: false, store: prismaStore(prisma, adapter) });
    onTestFinished(() => once.close());
    return once;
  }

  test('that is not wrapped', async () => {
    const { prisma, adapter } = await connect((bare) => bare);
    expect(() => prismaStore(prisma, adapter)).toThrow(notItsOwn);
  });

  test('that no client has', async () => {
    const { prisma, url } = await connect();
    await expect(onceOn(prisma, prismaAdapter(new PrismaPg(url))).migrate()).rejects.toEqual(notItsOwn);
  });

  test.each([
    ['wrapped', prismaAdapter],
    ['not wrapped', (bare) => bare],
  ])('of another client, where the client’s own is %s', async (_, wrap) => {
    const [own, other] = [await connect(wrap), await connect()];
    await onceOn(other.prisma, other.adapter).migrate();
    const pay = onceOn(own.prisma, other.adapter).atomic('pay', {
      key: (p) => p.id,
      handle: (data, { tx }) => tx.payment.create({ data }),
    });
    await expect(pay({ id: 'a', cents: 1 })).rejects.toEqual(notItsOwn);
    expect([await own.payments(), await other.payments()]).toEqual([[], []]);
  });
});
