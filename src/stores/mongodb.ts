import type { ClientSession, Db } from 'mongodb';
import { OncewardError } from '../core/errors.js';
import type { Store } from '../core/store.js';
import { mongoBackend } from './mongodb/backend.js';
import { Clock } from './mongodb/clock.js';
import { collectionsOf } from './mongodb/collections.js';
import { MongoConnection } from './mongodb/connection.js';
import { Sessions } from './mongodb/sessions.js';
import { type TableOptions, tablePrefix } from './transactional/backend.js';
import type { Driver } from './transactional/driver.js';
import { transactionalStore } from './transactional/store.js';

export type MongodbStoreOptions = TableOptions;

/** By its shape, since Mongoose may bring another major of the driver than the one that these types resolve to. */
interface AnyDb<Session> {
  readonly client: { startSession(): Session };
  readonly databaseName: string;
}

/** More transactions at once only conflict more, and make groups smaller. */
const MOST_TRANSACTIONS = 16;

/** A store in the application's MongoDB database, on a replica set. `tx` is the session. The client is never closed. */
export function mongodbStore<Session>(database: AnyDb<Session>, options: MongodbStoreOptions = {}): Store<Session> {
  const db = database as unknown as Db;
  if (typeof db?.createCollection !== 'function' || typeof db.client?.startSession !== 'function') {
    throw new OncewardError(
      'INVALID_OPTION',
      'mongodbStore needs a database: client.db(), or with Mongoose connection.getClient().db().',
    );
  }
  const [collections, clock] = [collectionsOf(db, tablePrefix(options)), new Clock(db)];
  const sessions = new Sessions(db.client, collections('holders'), clock);
  const driver: Driver<ClientSession, ClientSession, MongoConnection> = {
    capacity: Math.min(MOST_TRANSACTIONS, db.client.options.maxPoolSize || Infinity),
    isWanted: false,
    async connect() {
      await clock.now();
      return new MongoConnection(sessions.take(), sessions);
    },
    adopt: (session) => new MongoConnection(session),
    open: () => () => sessions.close(),
  };
  return transactionalStore(driver, mongoBackend({ db, collections, clock }, sessions)) as Store<Session>;
}
