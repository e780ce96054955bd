// Takes one of onceward's protections out, to show that the checker notices.
import { type Delivery, NoEffect, type Sink, type Source, type Store } from 'onceward';
import type { Queryable } from '../databases.js';

/** The pieces through which a service meets onceward, which a sabotage may replace. */
export interface Parts {
  store(store: Store<Queryable>): Store<Queryable>;
  source(source: Source): Source;
  sink(sink: Sink): Sink;
  /** What an external call throws when it has failed. */
  failure(error: unknown): unknown;
  caller(shopper: string): string;
}

const same = <T>(part: T): T => part;
export const INTACT: Parts = { store: same, source: same, sink: same, failure: same, caller: same };

export const SABOTAGES = {
  /** Transactions claim no keys. */
  records: {
    store: (store) => ({ ...store, transact: (open, work) => store.transact(() => ({ ...open(), claims: [] }), work) }),
  },
  /** A delivery is acknowledged on arrival, not after its commit. */
  acknowledgements: {
    source: (source) => ({
      ...source,
      subscribe(receiver) {
        function deliver(delivery: Delivery): void {
          delivery.ack(false);
          receiver.deliver({ ...delivery, ack() {} });
        }
        return source.subscribe({ ...receiver, deliver });
      },
    }),
  },
  /** A message counts as sent without the broker's confirmation. */
  confirmations: {
    sink: (sink) => ({
      ...sink,
      async connect(onLost) {
        const connection = await sink.connect(onLost);
        return {
          send: async (message) => void connection.send(message).catch(() => {}),
          close: () => connection.close(),
        };
      },
    }),
  },
  /** A call that throws counts as not made. */
  doubt: { failure: (error) => new NoEffect(error) },
  /** All shoppers share their keys. */
  callers: { caller: () => 'anybody' },
} satisfies Record<string, Partial<Parts>>;

export type Protection = keyof typeof SABOTAGES;
