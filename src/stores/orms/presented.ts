import { OncewardError } from '../../core/errors.js';
import type { Store, Transact, Transaction, Work } from '../../core/store.js';
import { requireHandle } from '../transactional/faults.js';

/** How a library's transaction stands to the client beneath it. Every rule is kept at the client. */
interface Presentation<Client, Tx, Joinable> {
  /** Gives `use` the library's transaction, with a guarded client beneath it. */
  lend<T>(client: Client, use: (tx: Tx) => T): T | Promise<Awaited<T>>;
  /** Gives `use` the client beneath a transaction, at a moment when that is certainly still open. */
  reach<T>(tx: Joinable, use: (client: Client) => Promise<T>): Promise<T>;
}

class Itself {
  constructor(object: object) {
    // biome-ignore lint/correctness/noConstructorReturn: a subclass then adds its private fields to `object`
    return object;
  }
}

/** Like a WeakMap, whose entries would outlive young collections and take their whole transaction along. */
function hiddenField<Value>(): { get(object: object): Value | undefined; set(object: object, value: Value): void } {
  return class Field extends Itself {
    #value: Value | undefined;
    static get = (object: object): Value | undefined => (#value in object ? object.#value : undefined);
    static set(object: object, value: Value): void {
      (#value in object ? object : new Field(object)).#value = value;
    }
  };
}

/** The same store, whose handlers get a library's own transaction. */
export function presented<Client, Tx extends object, Joinable>(
  store: Store<Client>,
  presentation: Presentation<Client, Tx, Joinable>,
): Store<Tx, Joinable> {
  /** Those that we have lent are known at once, even when they have ended. */
  const clients = hiddenField<Client>();

  const present = (transaction: Transaction<Client>): Transaction<Tx> => ({
    findings: transaction.findings,
    lend: (use) =>
      transaction.lend((client, emit) =>
        presentation.lend(client, (tx) => {
          clients.set(tx, client);
          return use(tx, emit);
        }),
      ) as never,
    lockRows: (column, gates) => transaction.lockRows(column, gates),
    lockRun: (id, stamp) => transaction.lockRun(id, stamp),
    writeRows: (column, changes) => transaction.writeRows(column, changes),
    isFromIndex: (error, index) => transaction.isFromIndex(error, index),
  });
  const adapt =
    (work: Work<Tx>): Work<Client> =>
    (transaction) =>
      work(present(transaction));

  return {
    ...store,
    transact: (open, work) => store.transact(open, adapt(work)),
    async join(tx, call) {
      requireHandle(tx);
      const adapted = (transact: Transact<Client>) => call((opening, work) => transact(opening, adapt(work)));
      const lent = clients.get(tx);
      return lent ? store.join(lent, adapted) : presentation.reach(tx, (client) => store.join(client, adapted));
    },
  };
}

export const unsupported = (library: string, supported: string): OncewardError =>
  new OncewardError(
    'INVALID_OPTION',
    `This ${library} cannot share a transaction with onceward. It needs ${supported}.`,
  );

let lastDepth = 0;

/**
 * The nesting depth that a lent transaction starts at. ORMs name savepoints after it, and on MySQL a second savepoint
 * of one name replaces the first, which may be the caller's.
 */
export function unusedDepth(): number {
  lastDepth += 1000;
  return lastDepth;
}
