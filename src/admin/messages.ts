import { checkedTopic } from '../core/emit.js';
import { OncewardError } from '../core/errors.js';
import { checkedName, invalidOption } from '../core/options.js';
import type { OutboxMessage, OutboxQuery } from '../core/outbox.js';
import { type Gap, PARK_REASONS, type ParkedMessage, type ParkedQuery } from '../core/parking.js';
import { requireTransactions } from '../core/store.js';
import { noSuchMessage } from './faults.js';
import type { AdminHost, WhileOpen } from './host.js';
import { checkedId, type Page, type PageQuery, paged } from './paging.js';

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

interface Catalog<Message, Query> {
  list(application: string, query: Query & { limit: number }): Promise<Message[]>;
  show(application: string, id: string): Promise<(Message & { body: Buffer }) | undefined>;
  decide(application: string, id: string, action: 'retry' | 'discard'): Promise<'done' | 'missing' | 'running'>;
}

function checkParkedQuery({ consumer, reason }: ParkedQuery): void {
  if (consumer !== undefined) checkedName('consumer', consumer);
  if (reason !== undefined && !PARK_REASONS.includes(reason))
    throw invalidOption('reason', `one of ${PARK_REASONS.join(', ')}`, reason);
}

function checkOutboxQuery({ topic }: OutboxQuery): void {
  if (topic !== undefined) checkedTopic(topic);
}

export function createMessageAdmin(
  { application, store }: AdminHost,
  whileOpen: WhileOpen,
): {
  parked: MessageAdmin<ParkedMessage, ParkedQuery>;
  outbox: MessageAdmin<OutboxMessage, OutboxQuery>;
  gaps: GapAdmin;
} {
  function messages<Message extends { id: string }, Query extends PageQuery>(
    catalog: () => Catalog<Message, Query>,
    checkQuery: (query: Query) => void,
  ): MessageAdmin<Message, Query> {
    const decide = (id: string, action: 'retry' | 'discard'): Promise<void> =>
      whileOpen(async () => {
        const result = await catalog().decide(application, checkedId('id', id), action);
        if (result === 'missing') throw noSuchMessage(id);
        if (result === 'running')
          throw new OncewardError('BUSY', `Message ${id} may be running or on its way now. Try again shortly.`);
      });
    return {
      list: (query = {} as Query) =>
        whileOpen(async () => {
          checkQuery(query);
          return paged(query, (limit) => catalog().list(application, { ...query, limit }));
        }),
      show: (id) => whileOpen(() => catalog().show(application, checkedId('id', id))),
      retry: (id) => decide(id, 'retry'),
      discard: (id) => decide(id, 'discard'),
    };
  }

  const { parking } = store;
  return {
    parked: messages(() => parking.catalog, checkParkedQuery),
    outbox: messages(() => requireTransactions(store, 'The outbox').outbox.catalog, checkOutboxQuery),
    gaps: {
      list: (query = {}) =>
        whileOpen(() => paged(query, (limit) => parking.catalog.gaps(application, query.after ?? '0', limit))),
      skip: (id) =>
        whileOpen(async () => {
          const result = await parking.catalog.skipGap(application, checkedId('id', id));
          if (result === 'missing')
            throw new OncewardError('NOT_FOUND', `There is no gap ${id} in a sequence. It may have closed.`);
          if (result === 'no-row')
            throw new OncewardError('ROW_MISSING', "The entity's row does not exist. Insert it first.");
        }),
    },
  };
}
