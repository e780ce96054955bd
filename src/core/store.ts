import type { Digest } from './digest.js';
import type { Column, Gate, Position } from './guard.js';
import type { Emitted, Outbox } from './outbox.js';
import type { Oversight } from './oversight.js';
import type { Parking } from './parking.js';
import type { RunFinish, Runs, RunUpdate } from './runs.js';
import { noTransactions } from './store-faults.js';
import type { StoredResult } from './values.js';

export interface Claim {
  readonly id: Digest;
  readonly fingerprint: Digest | null;
}

/** What a transaction does before any handler runs. */
export interface Opening {
  readonly operation: number;
  /** Distinct ids. Each gets a record unless it has one, which waits for any uncommitted holder. */
  readonly claims: readonly Claim[];
  /** Asks which parked message, if any, is first in each. */
  readonly lanes: readonly Digest[];
  /** Distinct entities whose positions in our table are locked and read, whether or not they have one yet. */
  readonly entities: readonly Digest[];
  /** `null` keeps the records for ever. */
  readonly keepMs: number | null;
  /** How long to wait for another holder before failing with `BUSY`. */
  readonly waitMs: number;
  /** How long each handler may take before the transaction fails with `TIMEOUT`. */
  readonly timeoutMs: number;
  /** Set for groups, which fail with `BUSY` rather than wait longer for any row lock, the handlers' included. */
  readonly patienceMs: number | undefined;
  readonly wantsHorizon: boolean;
  /** It will lock a run, which must not stay locked by a process that has frozen. */
  readonly isStep?: boolean;
  /** It will lock rows of the application's table. */
  readonly locksRows?: boolean;
  /** For crash tests. Called before each of a handler's statements, which a throw refuses. MongoDB's have no text. */
  readonly onStatement?: (sql: string) => void;
}

export interface StoredRecord {
  readonly fingerprint: Digest | null;
  readonly result: StoredResult;
}

export interface Findings {
  /** The committed records among the claims, placeholders included. Every other claim now belongs to this transaction. */
  readonly records: ReadonlyMap<Digest, StoredRecord>;
  /** For each lane with parked messages, the record id of the first. */
  readonly laneHeads: ReadonlyMap<Digest, Digest>;
  readonly positions: ReadonlyMap<Digest, Position>;
  /** When the newest forgotten record of this operation was made, in epoch milliseconds; 0 if none. */
  readonly horizon: number;
}

/** What a transaction writes last, with its commit. */
export interface Closing {
  readonly results: readonly { id: Digest; result: Buffer }[];
  /** Claims whose handler did not run. Their records are removed again. */
  readonly unused: readonly Digest[];
  readonly positions: readonly { gate: Gate; value: string; first: string; fingerprint: Digest | null }[];
  /** For the run that this transaction has locked. */
  readonly run?: RunUpdate | RunFinish;
}

export const NO_CLOSING: Closing = { results: [], unused: [], positions: [] };

export function plainOpening(timeoutMs: number): Opening {
  const nothing = { operation: 0, claims: [], lanes: [], entities: [], keepMs: null, wantsHorizon: false };
  return { ...nothing, waitMs: timeoutMs, timeoutMs, patienceMs: undefined };
}

/** A transaction that does not runs without our tables. */
export function usesTables({ claims, lanes, entities, isStep }: Opening): boolean {
  return claims.length + lanes.length + entities.length > 0 || isStep === true;
}

export interface Transaction<Tx> {
  readonly findings: Findings;
  /** Gives `use` a handle and a way to emit. Both refuse once `use` has settled or the transaction has ended. */
  lend<T>(use: (tx: Tx, emit: (message: Emitted) => void) => T): Promise<Awaited<T>>;
  /** Locks the gates' entities in the application's table, missing rows included, and reads those that exist. */
  lockRows(column: Column, gates: readonly Gate[]): Promise<ReadonlyMap<Digest, Position>>;
  /** Keeps everybody else from writing to the run, or returns false if it no longer has this stamp. */
  lockRun(id: Digest, stamp: string): Promise<boolean>;
  /** Returns false if a row is missing. */
  writeRows(column: Column, changes: Closing['positions']): Promise<boolean>;
  /** Whether `error`, for which `isUniqueViolation` holds, came from the index with this name. */
  isFromIndex(error: unknown, index: string): Promise<boolean>;
}

export type Work<Tx> = (transaction: Transaction<Tx>) => Promise<Closing>;

export type Transact<Tx> = (opening: Opening, work: Work<Tx>) => Promise<void>;

export interface Schema {
  migrate(): Promise<void>;
  /** The statements that lead from version `from` to the current one. */
  sql(from: number): string;
  /** Rejects unless the store can be reached and its schema is current. */
  check(): Promise<void>;
}

/** What only tests may do to a store. */
export interface Rehearsal {
  /** Brings every deadline so much nearer: expiries, leases and due times. */
  advance(ms: number): Promise<void>;
  forgetPositions(ids: readonly Digest[]): Promise<void>;
}

/** What external calls and their consumers need. */
export interface LeaseStore {
  readonly schema: Schema;
  readonly runs: Runs;
  readonly parking: Parking;
  readonly oversight: Oversight;
  readonly rehearsal: Rehearsal;
  /**
   * Forgets at most `limit` records that expired at `from` or later, oldest first. Passing `reached` as the next
   * `from` saves reading again past what has just been removed or has to stay.
   */
  prune(limit: number, from: number): Promise<{ records: number; reached: number }>;
  /** Several `createOnce` may share a store. It lets go of what it opened when the last has detached. */
  attach(onConnectionLost: (error: unknown) => void): () => Promise<void>;
}

/** A store with transactions. `Tx` is what handlers get; `Joinable` is what callers may pass as `{ tx }`. */
export interface Store<Tx = unknown, Joinable = Tx> extends LeaseStore {
  /** How many transactions can be open at once. */
  readonly capacity: number;
  /** Without them, a call that fails in the caller's transaction takes all of that with it. */
  readonly hasSavepoints: boolean;
  /** How often to try work that keeps meeting contention. */
  readonly mostContentions: number;
  readonly outbox: Outbox;
  /**
   * Resolves only once the work has committed. `open` is called at most once, and not before the transaction can
   * start, so that a group holds everything that is waiting by then. If `work` was never called, the fault is the store's.
   */
  transact(open: () => Opening, work: Work<Tx>): Promise<void>;
  /**
   * Gives `call` its turn in the caller's transaction, where a failure undoes one `transact` alone. From now until
   * `call` has settled, that transaction cannot commit: it would keep a record without all its writes.
   */
  join<T>(tx: Joinable, call: (transact: Transact<Tx>) => Promise<T>): Promise<T>;
  /** True of deadlocks and serialization failures, where the same work may well succeed next time. */
  isContention(error: unknown): boolean;
  isUniqueViolation(error: unknown): boolean;
}

export const hasTransactions = (store: LeaseStore): store is Store<unknown, unknown> => 'transact' in store;

export function requireTransactions(store: LeaseStore, feature: string): Store<unknown, unknown> {
  if (hasTransactions(store)) return store;
  throw noTransactions(feature);
}
