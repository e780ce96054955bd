import type { Pool } from 'pg';
import { codeOf, OncewardError } from '../core/errors.js';
import { positiveInteger } from '../core/options.js';
import type { Store } from '../core/store.js';
import { type MariadbPool, mariadbPool, storeOnMariadb } from './drivers/mysql/mariadb.js';
import { type PgOptions, pgPool, storeOnPg } from './drivers/pg/store.js';
import type { ClientPool } from './drivers/pooled.js';
import { presented, unsupported } from './orms/presented.js';
import { type AdapterFactory, type Link, lending, linkOf, probeSql, probes } from './orms/prisma-adapter.js';
import { notInTransaction, transactionEnded } from './transactional/faults.js';

export { prismaAdapter } from './orms/prisma-adapter.js';

export interface PrismaStoreOptions extends PgOptions {
  /** The size of the adapter's pool, which is not known until Prisma connects. Default: 10, as the pools'. */
  connections?: number | undefined;
}

interface PrismaClient {
  $connect(): Promise<unknown>;
  $transaction(work: never, options: never): unknown;
  $executeRawUnsafe(sql: string): PromiseLike<unknown>;
}

/** What `$transaction` hands over, with the application's models and extensions. */
export type PrismaTransaction<Client> = Omit<Client, '$connect' | '$disconnect' | '$on' | '$use' | '$extends'>;

/** Our own time-out applies, and gives the better message. */
const NEVER_MS = 2 ** 31 - 1;

const NOT_WRAPPED =
  'prismaStore needs the adapter that the client has, from `const adapter = prismaAdapter(new PrismaPg(...))`.';

/** A store in the database of a Prisma client. `tx` is Prisma's own interactive transaction. */
export function prismaStore<Client extends PrismaClient>(
  prisma: Client,
  adapter: AdapterFactory,
  options: PrismaStoreOptions = {},
): Store<PrismaTransaction<Client>> {
  const link = linkOf(adapter);
  if (!link) throw new OncewardError('INVALID_OPTION', NOT_WRAPPED);
  const capacity = positiveInteger('connections', options.connections ?? 10);

  /** Prisma makes its pool when it connects, and another after each `$disconnect`. */
  function lazily<Raw>(poolOf: (pool: never) => ClientPool<Raw>): ClientPool<Raw> {
    const current = (): ClientPool<Raw> | undefined => link?.adapter && poolOf(link.adapter.client as never);
    return {
      identity: adapter,
      capacity,
      get waiting() {
        return current()?.waiting ?? 0;
      },
      async acquire(take) {
        await prisma.$connect();
        const pool = current();
        if (!pool) throw new OncewardError('INVALID_OPTION', NOT_WRAPPED);
        return pool.acquire(take);
      },
    };
  }

  if (adapter.adapterName === '@prisma/adapter-pg')
    return over(
      prisma,
      link,
      storeOnPg(
        lazily((pool: Pool) => pgPool(pool)),
        options,
      ),
    );
  if (adapter.adapterName === '@prisma/adapter-mariadb')
    return over(
      prisma,
      link,
      storeOnMariadb(
        lazily((pool: MariadbPool) => mariadbPool(pool, capacity)),
        options,
      ),
    );
  throw unsupported(
    'Prisma client',
    '@prisma/adapter-pg or @prisma/adapter-mariadb. On SQLite, Prisma runs all queries in whichever transaction is open',
  );
}

let lastProbe = 0;

function over<Client extends PrismaClient, Raw extends object>(
  prisma: Client,
  link: Link,
  store: Store<Raw>,
): Store<PrismaTransaction<Client>> {
  return presented(store, {
    async lend(client, use): Promise<never> {
      const offer = { link, client: client as object | undefined };
      async function work(tx: never): Promise<unknown> {
        // The handler's writes would commit apart from their record.
        if (offer.client) throw new OncewardError('INVALID_OPTION', NOT_WRAPPED);
        return use(tx);
      }
      try {
        const settings = { timeout: NEVER_MS, maxWait: NEVER_MS };
        return (await lending.run(offer, () => prisma.$transaction(work as never, settings as never))) as never;
      } catch (error) {
        throw withDriverCause(error);
      }
    },
    async reach(tx, use): Promise<never> {
      const { $executeRawUnsafe: execute, $connect } = tx as Partial<PrismaClient>;
      if (!execute || $connect) throw notInTransaction();
      const sql = probeSql(++lastProbe);
      let call: Promise<never> | undefined;
      probes.set(sql, (client) => {
        call = use(client as Raw) as Promise<never>;
        call.catch(() => {});
      });
      try {
        await execute.call(tx, sql);
      } catch (error) {
        if (!call) throw codeOf(error) === 'P2028' ? transactionEnded() : error;
      } finally {
        probes.delete(sql);
      }
      return call ?? Promise.reject(notInTransaction());
    },
  });
}

/** Prisma keeps only the database's code and message, and a `uniqueIndex` guard looks for those in `cause`. */
function withDriverCause(error: unknown): unknown {
  type Wrapped = Error & {
    meta?: { driverAdapterError?: { cause?: { originalCode?: string; originalMessage?: string } } };
  };
  const { originalCode: code, originalMessage: message = '' } =
    (error as Wrapped | undefined)?.meta?.driverAdapterError?.cause ?? {};
  if (code)
    (error as Wrapped).cause ??= Object.assign(new Error(message), {
      code,
      errno: Number(code),
      constraint: /["»«]\s?([^"»«]+?)\s?["»«]/.exec(message)?.[1],
    });
  return error;
}
