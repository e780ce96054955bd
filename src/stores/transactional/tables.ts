import type { Column, Gate, Position } from '../../core/guard.js';
import type { RelayName, UnsentQuery } from '../../core/outbox.js';

export type Table =
  | 'migrations'
  | 'records'
  | 'horizons'
  | 'runs'
  | 'parked'
  | 'sightings'
  | 'positions'
  | 'outbox'
  | 'streams'
  | 'producers'
  | 'relays'
  | 'counts'
  /** Only where the database has no locks by name that end with the transaction. */
  | 'locks'
  | 'fence';

/** Each table's primary key. */
export const keyOf = (table: Table): string => KEYS[table] ?? 'id';
const KEYS: Partial<Record<Table, string>> = {
  migrations: 'version',
  horizons: 'operation',
  sightings: 'digest',
  producers: 'application',
};

/** Integers may arrive as text or bigint, and text as bytes. Bytes arrive as a Buffer. */
export type Row = Record<string, unknown>;
export type Value = string | number | bigint | Uint8Array | null;

export interface Test {
  readonly among?: readonly (string | number)[];
  readonly not?: Value;
  readonly above?: Value;
  readonly atLeast?: Value;
  readonly atMost?: Value;
}

/** Each column must equal its value, or pass its test. One that is undefined is not looked at. */
export type Filter = Readonly<Record<string, Value | Test | undefined>>;

/** An equality, as a range. Given an equality and an order, a planner may walk another index and read each row. */
export const exactly = (value: Value): Test => ({ atLeast: value, atMost: value });

/** An undefined value leaves its column as it is. */
export type Changes = Readonly<Record<string, Value | { readonly plus: number } | undefined>>;

export const isValue = (given: unknown): given is Value =>
  typeof given !== 'object' || given === null || given instanceof Uint8Array;

export interface Selection {
  /** In the outbox, `size` is the length of the body. */
  readonly columns: readonly string[];
  readonly orderBy?: readonly string[];
  readonly isDescending?: boolean;
  readonly limit?: number;
  /** With one column. */
  readonly isDistinct?: boolean;
  /** `skip` leaves out the rows that others have locked, or, where that cannot be known, fails with contention later. */
  readonly lock?: 'wait' | 'skip' | undefined;
}

/** For each value of `by`, which an index starts with, one column of its first row. */
export interface FirstOf extends Pick<Selection, 'isDescending'> {
  readonly by: string;
  readonly orderBy: readonly string[];
  readonly column: string;
}

/** Names columns. */
export interface SummaryQuery {
  readonly by?: readonly string[];
  readonly least?: string;
}

export interface Summary {
  readonly by: string[];
  readonly count: number;
  readonly least: number;
}

export interface RowChange {
  readonly gate: Gate;
  readonly value: string;
}

/** What the shared logic asks of a database, inside one transaction. */
export interface Tables {
  /** The database's clock in epoch milliseconds, read once. */
  now(): Promise<number>;
  find(table: Table, filter: Filter, selection: Selection): Promise<Row[]>;
  firsts(table: Table, keys: readonly string[], query: FirstOf): Promise<Map<string, unknown>>;
  /** One summary for each value of `by` that a matching row has, so none if no row matches. */
  summarize(table: Table, filter: Filter, query?: SummaryQuery): Promise<Summary[]>;
  /** The rows have the same columns. Those without an id get rising ones, in their order. */
  insert(table: Table, rows: readonly Record<string, Value>[]): Promise<void>;
  /** Inserts those whose key is not there. In MySQL it also locks the rest, in this order. */
  ensure(table: Table, rows: readonly Record<string, Value>[]): Promise<void>;
  /** Inserts the rows, or gives those that are there their `columns`, by default all. */
  put(table: Table, rows: readonly Record<string, Value>[], columns?: readonly string[]): Promise<void>;
  update(table: Table, filter: Filter, changes: Changes): Promise<void>;
  remove(table: Table, filter: Filter): Promise<void>;
  /** Fails with contention where a write to these rows would wait, as for a transaction that has inserted one. */
  requireUnlocked(table: Table, ids: readonly string[]): Promise<void>;

  /** Ready outgoing messages by id. `waits` is null unless the one before it in its stream is still there. */
  readReady(relay: RelayName, query: UnsentQuery): Promise<Row[]>;
  /**
   * Deletes up to `limit` records that expired at `from` or later and that no parked message refers to. The rows sum
   * them up, singly or by operation: `operation`, `records`, and the latest `created_at` and `expires_at`.
   */
  forgetExpired(from: number, limit: number): Promise<Row[]>;

  /** Positions in the application's own table, for the gates whose row exists. Gates that mean one row share an object. */
  readRows(column: Column, gates: readonly Gate[]): Promise<Map<string, Position>>;
  /** The same, and keeps others from writing those rows, the missing ones included. */
  lockRows(column: Column, gates: readonly Gate[]): Promise<Map<string, Position>>;
  /** Returns false if a row was missing. */
  writeRows(column: Column, changes: readonly RowChange[]): Promise<boolean>;
  /** Gives undefined if `work` fails: the application may have dropped its table, which is no outage of the store. */
  tryRows<T>(work: () => Promise<T>): Promise<T | undefined>;
}

export const countRows = async (tables: Tables, table: Table, filter: Filter): Promise<number> =>
  (await tables.summarize(table, filter))[0]?.count ?? 0;

export const idsOf = (rows: readonly Row[]): number[] => rows.map(({ id }) => Number(id));

export const numberOr = <Missing>(column: unknown, missing: Missing): number | Missing =>
  column === null ? missing : Number(column);

/** PostgreSQL keeps some digests as uuids, and MySQL as bytes. */
export function toDigest(column: unknown): string {
  return Buffer.isBuffer(column) ? column.toString('hex') : String(column).replaceAll('-', '');
}
