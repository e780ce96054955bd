import type { Closing, Opening, Transaction } from '../../core/store.js';
import type { Chore } from './backend.js';
import type { Connection } from './driver.js';

/** A transaction that has been asked for: how it starts, what it does, and whom it answers. */
export interface Plan<Tx> {
  /** Returns the same each time. */
  start(): Opening | Chore;
  /** Returns the check to run first, until the schema has been found current. */
  schemaCheck(): ((connection: Connection<Tx>) => Promise<void>) | undefined;
  work(transaction: Transaction<Tx>, connection: Connection<Tx>): Promise<Closing>;
  resolve(hasWrittenMessages: boolean): void;
  reject(error: unknown): void;
}

export const isChore = (start: Opening | Chore): start is Chore => 'access' in start;
