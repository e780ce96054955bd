import pg from 'pg';
import { POOL_SIZE } from '../contender.js';
import { bookMany, bookOne, type Queryable } from '../handlers.js';
import type { Library, ON_POSTGRES, OpenLibrary } from './library.js';

// Each ORM runs raw SQL, so that building queries dilutes no ratio. Each is loaded only in its own turn.

type Query<Tx> = (tx: Tx, sql: string, parameters: unknown[]) => PromiseLike<ArrayLike<unknown>>;

function ledgerThrough<Tx>(query: Query<Tx>): Pick<Library<Tx>, 'claim' | 'bookOne' | 'bookMany'> {
  const on = (tx: Tx): Queryable => ({ query: async (sql, parameters) => query(tx, sql, parameters) });
  const claim = 'insert into processed (id) values ($1::uuid) on conflict do nothing returning 1 as claimed';
  return {
    claim: async (tx, id) => (await query(tx, claim, [id])).length === 1,
    bookOne: (tx, message) => bookOne(on(tx), message),
    bookMany: (tx, messages) => bookMany(on(tx), messages),
  };
}

const newPool = (url: string): pg.Pool => new pg.Pool({ connectionString: url, max: POOL_SIZE });

/** The text between the parameters, with each parameter in its place. */
const chunksOf = <T>(sql: string, text: (part: string) => T, parameter: (index: number) => T): T[] =>
  sql.split(/\$(\d+)/).map((part, index) => (index % 2 ? parameter(Number(part) - 1) : text(part)));

interface PrismaTx {
  $queryRawUnsafe(sql: string, ...parameters: unknown[]): Promise<unknown[]>;
}

export const LIBRARIES: Record<(typeof ON_POSTGRES)[number], OpenLibrary> = {
  async postgres(url, use) {
    const [{ postgresStore }, { default: postgres }] = await Promise.all([
      import('onceward/postgres'),
      import('postgres'),
    ]);
    const sql = postgres(url, { max: POOL_SIZE, onnotice() {} });
    return use<import('postgres').TransactionSql>({
      // Prepared, as its tagged templates are.
      ...ledgerThrough((tx, text, parameters) => tx.unsafe(text, parameters as never, { prepare: true })),
      store: () => postgresStore(sql),
      transaction: (work) => sql.begin(work),
      close: () => sql.end(),
    });
  },

  async prisma(url, use) {
    const generated = '../../test/orms/prisma/generated/postgres/client.ts';
    const [{ prismaAdapter, prismaStore }, { PrismaPg }, { PrismaClient }] = await Promise.all([
      import('onceward/prisma'),
      import('@prisma/adapter-pg'),
      import(generated),
    ]);
    const adapter = new PrismaPg({ connectionString: url, max: POOL_SIZE });
    const prisma = new PrismaClient({ adapter });
    return use<PrismaTx>({
      ...ledgerThrough((tx, sql, parameters) => tx.$queryRawUnsafe(sql, ...parameters)),
      store: () => prismaStore(prisma, prismaAdapter(adapter)) as never,
      transaction: (work) => prisma.$transaction(work, { maxWait: 60_000 }),
      close: () => prisma.$disconnect(),
    });
  },

  async drizzle(url, use) {
    const [{ drizzleStore }, { sql }, { drizzle }] = await Promise.all([
      import('onceward/drizzle'),
      import('drizzle-orm'),
      import('drizzle-orm/node-postgres'),
    ]);
    const db = drizzle({ client: newPool(url) });
    return use<Parameters<Parameters<typeof db.transaction>[0]>[0]>({
      ...ledgerThrough(async (tx, text, parameters) => {
        const chunks = chunksOf<import('drizzle-orm').SQLChunk>(text, sql.raw, (index) => sql.param(parameters[index]));
        return (await tx.execute(sql.join(chunks))).rows;
      }),
      store: () => drizzleStore(db),
      transaction: (work) => db.transaction(work),
      close: () => db.$client.end(),
    });
  },

  async kysely(url, use) {
    const [{ kyselyStore }, { CompiledQuery, Kysely, PostgresDialect }] = await Promise.all([
      import('onceward/kysely'),
      import('kysely'),
    ]);
    const pool = newPool(url);
    const db = new Kysely<object>({ dialect: new PostgresDialect({ pool }) });
    return use<import('kysely').Transaction<object>>({
      ...ledgerThrough(async (tx, sql, parameters) => (await tx.executeQuery(CompiledQuery.raw(sql, parameters))).rows),
      store: () => kyselyStore(db, pool),
      transaction: (work) => db.transaction().execute(work),
      close: () => db.destroy(),
    });
  },

  async knex(url, use) {
    const [{ knexStore }, { default: knex }] = await Promise.all([import('onceward/knex'), import('knex')]);
    const db = knex({ client: 'pg', connection: url, pool: { max: POOL_SIZE } });
    return use<import('knex').Knex.Transaction>({
      ...ledgerThrough(async (tx, sql, parameters) => {
        const bindings: unknown[] = [];
        const marked = sql.replace(/\$(\d+)/g, (_, number: string) => {
          bindings.push(parameters[Number(number) - 1]);
          return '?';
        });
        return (await tx.raw(marked, bindings as never[])).rows;
      }),
      store: () => knexStore(db),
      transaction: (work) => db.transaction(work),
      close: () => db.destroy(),
    });
  },

  async typeorm(url, use) {
    const [{ typeormStore }, { DataSource }] = await Promise.all([import('onceward/typeorm'), import('typeorm')]);
    const db = await new DataSource({ type: 'postgres', url, poolSize: POOL_SIZE }).initialize();
    return use<import('typeorm').EntityManager>({
      ...ledgerThrough((tx, sql, parameters) => tx.query(sql, parameters)),
      store: () => typeormStore(db),
      transaction: (work) => db.transaction(work),
      close: () => db.destroy(),
    });
  },
};
