import { checkedTopic } from '../core/emit.js';
import { OncewardError } from '../core/errors.js';
import type { Key } from '../core/key.js';
import { checkedName, invalidOption } from '../core/options.js';
import type { OutboxMessage, OutboxQuery } from '../core/outbox.js';
import { type Gap, PARK_REASONS, type ParkedMessage, type ParkedQuery } from '../core/parking.js';
import { requireTransactions } from '../core/store.js';
import type { Cleanup } from './cleanup.js';
import { diagnose, type Finding } from './doctor.js';
import { type AdminHost, type Explanation, explain, forget } from './explain.js';
import { type History, type Period, readHistory } from './history.js';
import { checkedId, type Page, type PageQuery, paged, type Run } from './paging.js';
import { createRunAdmin, type RunAdmin, type UnknownAdmin } from './runs.js';
import { readStatus, type Status } from './status.js';

export interface MessageAdmin<Message, Query> {
  /** Oldest first, without bodies. */
  list(query?: Query): Promise<Page<Message>>;
  show(id: string): Promise<(Message & { body: Buffer }) | undefined>;
  /** Makes the message due. A running consumer or relay carries it out, in its turn. */
  retry(id: string): Promise<void>;
  /** Deletes the message for good, and releases those that it held back. */
  discard(id: string): Promise<void>;
}

export interface GapAdmin {
  list(query?: PageQuery): Promise<Page<Gap>>;
  /** Gives up on the missing numbers of a sequence. Should they still come, they are stale. */
  skip(id: string): Promise<void>;
}

/** Needs only the store, not the operations' definitions. */
export interface Admin {
  /** What is flowing and what is stuck. */
  status(): Promise<Status>;
  /** The calls of each operation over time. Default: the last hour. */
  history(period?: Period): Promise<History>;
  /** One key's story. */
  explain(operation: string, key: Key): Promise<Explanation>;
  /** Deletes a key's record, so that its next copy runs again. What it did stays done. */
  forget(operation: string, key: Key): Promise<void>;
  /** Looks for what weakens the guarantee. */
  doctor(): Promise<Finding[]>;
  readonly parked: MessageAdmin<ParkedMessage, ParkedQuery>;
  readonly outbox: MessageAdmin<OutboxMessage, OutboxQuery>;
  readonly gaps: GapAdmin;
  readonly unknown: UnknownAdmin;
  readonly runs: RunAdmin;
  /** Forgets every expired record now, rather than at the next clean-up. */
  prune(options?: { onProgress?: ((records: number) => void) | undefined }): Promise<{ records: number }>;
}

interface Catalog<Message, Query> {
  list(application: string, query: Query & { limit: number }): Promise<Message[]>;
  show(application: string, id: string): Promise<(Message & { body: Buffer }) | undefined>;
  decide(application: string, id: string, action: 'retry' | 'discard'): Promise<'done' | 'missing' | 'running'>;
}

export function createAdmin(host: AdminHost, cleanup: Cleanup, run: Run): Admin {
  const { application, store } = host;
  const { parking } = store;
  function messages<Message extends { id: string }, Query extends PageQuery>(
    catalog: () => Catalog<Message, Query>,
    checkFilters: (query: Query) => unknown,
  ): MessageAdmin<Message, Query> {
    const decide = (id: string, action: 'retry' | 'discard'): Promise<void> =>
      run(async () => {
        const result = await catalog().decide(application, checkedId('id', id), action);
        if (result === 'missing')
          throw new OncewardError('NOT_FOUND', `There is no message ${id}. It may be finished.`);
        if (result === 'running')
          throw new OncewardError('BUSY', `Message ${id} may be running or on its way now. Try again shortly.`);
      });
    return {
      list: (query = {} as Query) =>
        run(async () => {
          checkFilters(query);
          return paged(query, (limit) => catalog().list(application, { ...query, limit }));
        }),
      show: (id) => run(() => catalog().show(application, checkedId('id', id))),
      retry: (id) => decide(id, 'retry'),
      discard: (id) => decide(id, 'discard'),
    };
  }

  return {
    status: () => run(() => readStatus(store, application)),
    history: (period = 'hour') => run(() => readHistory(store.oversight, application, period)),
    explain: (operation, key) => run(() => explain(host, operation, key)),
    forget: (operation, key) => run(() => forget(host, operation, key)),
    doctor: () => run(() => diagnose(store, [application])),
    parked: messages<ParkedMessage, ParkedQuery>(
      () => parking.catalog,
      ({ consumer, reason }) => {
        if (consumer !== undefined) checkedName('consumer', consumer);
        if (reason !== undefined && !PARK_REASONS.includes(reason))
          throw invalidOption('reason', `one of ${PARK_REASONS.join(', ')}`, reason);
      },
    ),
    outbox: messages<OutboxMessage, OutboxQuery>(
      () => requireTransactions(store, 'The outbox').outbox.catalog,
      ({ topic }) => topic === undefined || checkedTopic(topic),
    ),
    ...createRunAdmin(host, run),
    gaps: {
      list: (query = {}) =>
        run(() => paged(query, (limit) => parking.catalog.gaps(application, query.after ?? '0', limit))),
      skip: (id) =>
        run(async () => {
          const result = await parking.catalog.skipGap(application, checkedId('id', id));
          if (result === 'missing')
            throw new OncewardError('NOT_FOUND', `There is no gap ${id} in a sequence. It may have closed.`);
          if (result === 'no-row')
            throw new OncewardError('ROW_MISSING', "The entity's row does not exist. Insert it first.");
        }),
    },
    prune: ({ onProgress } = {}) => run(async () => ({ records: await cleanup.prune(false, onProgress) })),
  };
}
