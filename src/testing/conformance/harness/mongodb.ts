import type { ClientSession, Db } from 'mongodb';
import type { MaybePromise } from '../../../core/in-order.js';
import type { Store } from '../../../core/store.js';
import type { Hints, OwnTransaction, StoreHarness, StoreOptions, TestDatabase } from './harness.js';
import { joining } from './joining.js';
import { mongodbRows } from './mongodb-rows.js';

export interface MongodbSetUp {
  /** A new store, on the client of `db`, since a session works with no other. Pass `options` on to it. */
  store(options?: StoreOptions): Store;
  /** The driver's `Db`. It is typed by its shape, so that these types compile without the driver. */
  readonly db: { readonly databaseName: string };
}

/** `create` gives one test an empty database. Close what it opens in Vitest's `onTestFinished`. */
export function mongodbHarness(options: { create(hints: Hints): MaybePromise<MongodbSetUp> }): StoreHarness {
  return {
    capabilities: { transactions: true, parallelWrites: true, errorAbortsTransaction: true },
    async create(hints = {}) {
      const given = await options.create(hints);
      const db = given.db as Db;
      const notTransactions = (): unknown[] => [db.client, db, db.client.startSession()];
      const database: Partial<TestDatabase> = {
        ...given,
        ...joining({ begin: () => begin(db), notTransactions }),
        rows: mongodbRows(db),
      };
      return database as TestDatabase;
    },
  };
}

function begin(db: Db): OwnTransaction<ClientSession> {
  const tx = db.client.startSession();
  tx.startTransaction();
  const methods = { begin: 'startTransaction', commit: 'commitTransaction', rollback: 'abortTransaction' } as const;
  return { tx, end: async (how) => tx[methods[how]]() };
}
