import { onTestFinished } from 'vitest';
import type { MaybePromise } from '../../../core/in-order.js';
import type { OwnTransaction, TestDatabase } from './harness.js';

/** How an application opens transactions of its own, to pass as `{ tx }`. */
export interface Joining<Joinable> {
  /** Opens one, on a connection of its own. Tests hold up to two at once. */
  begin(): MaybePromise<OwnTransaction<Joinable>>;
  /** What might be passed as `{ tx }` by mistake, such as the pool. Each must be refused. */
  notTransactions?(): MaybePromise<unknown[]>;
}

export function joining(given: Joining<unknown>): Pick<TestDatabase, 'begin' | 'notTransactions'> {
  return {
    async begin() {
      const transaction = await given.begin();
      onTestFinished(async () => void (await transaction.end('rollback').catch(() => {})));
      return transaction;
    },
    notTransactions: async () => [...((await given.notTransactions?.()) ?? []), {}, null],
  };
}
