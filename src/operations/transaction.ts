import { NO_CLOSING, plainOpening, type Store } from '../core/store.js';

/** A transaction with no claims. It is not retried: nothing says that `work` can run twice. */
export async function plainTransaction<Tx, T>(
  store: Store<Tx, never>,
  timeoutMs: number,
  work: (tx: Tx) => T,
): Promise<Awaited<T>> {
  let value: Awaited<T> | undefined;
  await store.transact(
    () => plainOpening(timeoutMs),
    async (transaction) => {
      value = await transaction.lend((tx) => work(tx));
      return NO_CLOSING;
    },
  );
  return value as Awaited<T>;
}
