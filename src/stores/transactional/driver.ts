/** Hears what really happened on a connection, whatever a handler catches or hides. */
export interface Witness {
  statementFailed(error: unknown): void;
  /** The server has confirmed a COMMIT, and did not turn it into a rollback. */
  committed(): void;
  /** The transaction cannot go on. */
  abort(reason: unknown): void;
  connectionLost(error: unknown): void;
}

/** The property under which a handle gives its guard. */
export const GUARD: unique symbol = Symbol('guard');

/** Stands between a handler and its connection. */
export interface Guard {
  /** Throws unless the handle may be used now, and for this statement. */
  admit(sql?: string): void;
  /** An admitted statement is about to run. */
  running(sql: string): void;
  onEnd(cleanUp: () => void): void;
}

export interface Connection<Tx> {
  witness: Witness | undefined;
  readonly inTransaction: boolean;
  /** Also resolves if no transaction is open. */
  rollBack(): Promise<void>;
  /** The driver's own object, asking `guard` before everything that reaches the database. */
  handle(guard: Guard): Tx;
  /** After this the connection refuses our statements. `discard` ends whatever is still open on it. */
  release(discard: boolean): void;
}

/** All that the shared logic needs of a client library. */
export interface Driver<Tx, Joinable, C extends Connection<Tx> = Connection<Tx>> {
  readonly capacity: number;
  /** True while something else waits for what our connections hold. */
  readonly isWanted: boolean;
  connect(): Promise<C>;
  /** Wraps the caller's own connection, and keeps the caller from committing until the wrapper is released. */
  adopt(tx: Joinable): C;
  /** Returns a function that lets go of whatever the driver itself opened. */
  open(onConnectionLost: (error: unknown) => void): () => unknown;
}
