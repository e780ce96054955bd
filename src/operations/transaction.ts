import { AsyncResource } from 'node:async_hooks';
import { NO_CLOSING, plainOpening, type Store } from '../core/store.js';
import type { HandlerContext, Spec } from './definition.js';
import { lendTo } from './handlers.js';

/** A transaction with no claims. It is not retried: nothing says that `work` can run twice. */
export async function plainTransaction<T>(
  store: Store<unknown, never>,
  application: Pick<Spec, 'application' | 'messageLimits'>,
  timeoutMs: number,
  work: (context: HandlerContext<unknown>) => T,
): Promise<Awaited<T>> {
  const scope = new AsyncResource('onceward');
  let value: Awaited<T> | undefined;
  await store.transact(
    () => plainOpening(timeoutMs),
    async (transaction) => {
      value = await lendTo(application, transaction, (context) => scope.runInAsyncScope(() => work(context)));
      return NO_CLOSING;
    },
  );
  return value as Awaited<T>;
}
