import type { Opening, Store } from '../core/store.js';

/** A transaction with no claims. It is not retried: nothing says that `work` can run twice. */
export async function plainTransaction<Tx, T>(
  store: Store<Tx, never>,
  timeoutMs: number,
  work: (tx: Tx) => T,
): Promise<Awaited<T>> {
  const opening: Opening = {
    operation: 0,
    claims: [],
    keepMs: null,
    waitMs: timeoutMs,
    timeoutMs,
    patienceMs: undefined,
    wantsHorizon: false,
  };
  let value: Awaited<T> | undefined;
  await store.transact(
    () => opening,
    async (transaction) => {
      value = await transaction.lend(work);
      return { results: [], unused: [] };
    },
  );
  return value as Awaited<T>;
}
