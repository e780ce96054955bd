import { OncewardError } from '../core/errors.js';
import { checkedName, invalidOption, positiveInteger } from '../core/options.js';
import type { ParkedCatalog, ParkedMessage, ParkedQuery } from '../core/parking.js';
import type { Cleanup } from './cleanup.js';

export interface Page<Item> {
  items: Item[];
  /** Pass it as `after` for the next page. Missing on the last. */
  next: string | undefined;
}

export interface ParkedAdmin {
  /** Oldest first, without bodies. */
  list(query?: ParkedQuery): Promise<Page<ParkedMessage>>;
  show(id: string): Promise<(ParkedMessage & { body: Buffer }) | undefined>;
  /** Makes the message due, with all its attempts. A running consumer carries it out, in its turn. */
  retry(id: string): Promise<void>;
  /** Deletes the message for good, and releases those that it held back. */
  discard(id: string): Promise<void>;
}

/** Needs only the store, not the operations' definitions. */
export interface Admin {
  readonly parked: ParkedAdmin;
  /** Forgets every expired record now, rather than at the next clean-up. */
  prune(): Promise<{ records: number }>;
}

export function createAdmin(
  application: string,
  catalog: ParkedCatalog,
  cleanup: Cleanup,
  run: <T>(work: () => Promise<T>) => Promise<T>,
): Admin {
  const decide = (id: string, action: 'retry' | 'discard'): Promise<void> =>
    run(async () => {
      const result = await catalog.decide(application, checkedId('id', id), action);
      if (result === 'missing') throw new OncewardError('NOT_FOUND', `No message ${id} is parked. It may be finished.`);
      if (result === 'running') throw new OncewardError('BUSY', `Message ${id} is running now. Try again shortly.`);
    });

  return {
    parked: {
      list: (query = {}) =>
        run(async () => {
          const limit = positiveInteger('limit', query.limit ?? 100, 1000);
          if (query.after !== undefined) checkedId('after', query.after);
          if (query.consumer !== undefined) checkedName('consumer', query.consumer);
          const found = await catalog.list(application, { ...query, limit: limit + 1 });
          const items = found.slice(0, limit);
          return { items, next: found.length > limit ? items.at(-1)?.id : undefined };
        }),
      show: (id) => run(() => catalog.show(application, checkedId('id', id))),
      retry: (id) => decide(id, 'retry'),
      discard: (id) => decide(id, 'discard'),
    },
    prune: () => run(async () => ({ records: await cleanup.prune() })),
  };
}

function checkedId(field: string, id: string): string {
  if (/^\d{1,18}$/.test(id)) return String(id);
  throw invalidOption(field, 'the id of a parked message', id);
}
