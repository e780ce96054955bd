import { AsyncLocalStorage } from 'node:async_hooks';
import { SAVEPOINT } from '../sql/fragments.js';
import { unusedDepth } from './presented.js';

// Prisma reaches its database through a driver adapter, and that is the one place where its connections can be had.

interface Query {
  readonly sql: string;
}

interface Queryable {
  readonly provider: string;
  readonly adapterName: string;
  /** The pool or the connection beneath it. */
  client: object;
  queryRaw(query: Query): Promise<unknown>;
  executeRaw(query: Query): Promise<number>;
}

interface Adapter extends Queryable {
  startTransaction(isolationLevel?: string): Promise<Queryable>;
}

export interface AdapterFactory {
  readonly adapterName: string;
  connect(): Promise<unknown>;
}

export const probeSql = (id: number): string => `-- onceward ${id}`;

/** A probe is a statement that never reaches the server. It is told the client beneath its transaction. */
export const probes = new Map<string, (client: object) => void>();

/**
 * The client for the transaction that Prisma is about to start. The first start takes it, so a handler's own get none.
 * Only the adapter whose pool it is from may take it: another may be on another database.
 */
export const lending = new AsyncLocalStorage<{ readonly link: Link; client: object | undefined }>();

/** What a wrapped adapter and its stores share. */
export interface Link {
  /** Set once Prisma has connected. */
  adapter?: Adapter;
}

function attached(adapter: Adapter, link: Link): Adapter {
  const start = adapter.startTransaction.bind(adapter);
  adapter.startTransaction = async (level) => {
    const offer = lending.getStore();
    if (offer?.link !== link || !offer.client) return probed(await start(level));
    const { client } = offer;
    offer.client = undefined;
    return probed(lentTransaction(adapter, client));
  };
  return adapter;
}

function probed(transaction: Queryable): Queryable {
  const execute = transaction.executeRaw.bind(transaction);
  transaction.executeRaw = async (query) => {
    const probe = probes.get(query.sql);
    probe?.(transaction.client);
    return probe ? 0 : execute(query);
  };
  return transaction;
}

/** It converts values and errors as the adapter does. Beginning and ending it is ours to do, not Prisma's. */
function lentTransaction(adapter: Adapter, client: object): Queryable {
  const depth = unusedDepth();
  const run = (sqlFor: (name: string) => string) => (name: string) =>
    (client as { query(sql: string): Promise<unknown> }).query(sqlFor(`${name}_${depth}`));
  return Object.assign(Object.create(adapter), {
    client,
    options: { usePhantomQuery: true },
    commit: async () => {},
    rollback: async () => {},
    createSavepoint: run(SAVEPOINT.set),
    rollbackToSavepoint: run(SAVEPOINT.rollBack),
    releaseSavepoint: run(SAVEPOINT.release),
  });
}

const links = new WeakMap<AdapterFactory, Link>();

export const linkOf = (factory: AdapterFactory): Link | undefined => links.get(factory);

/** Prepares a driver adapter for `prismaStore`. Give what it returns to `new PrismaClient({ adapter })`. */
export function prismaAdapter<Factory extends AdapterFactory>(factory: Factory): Factory {
  if (links.has(factory)) return factory;
  const link: Link = {};
  const connect = factory.connect.bind(factory);
  factory.connect = async () => {
    link.adapter = attached((await connect()) as Adapter, link);
    return link.adapter;
  };
  links.set(factory, link);
  return factory;
}
