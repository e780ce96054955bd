import type { Digest } from '../../core/digest.js';
import { invalidOption } from '../../core/options.js';
import type { Emitted } from '../../core/outbox.js';
import type { RunReply, RunRequest } from '../../core/runs.js';
import type { Closing, Findings, Opening } from '../../core/store.js';
import type { Queryable } from './driver.js';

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
  | 'relays';

export interface TableOptions {
  /** The start of every table's name. Default: `onceward_`. */
  prefix?: string | undefined;
}

export function tablePrefix({ prefix = 'onceward_' }: TableOptions): string {
  if (typeof prefix === 'string' && /^[a-z_][a-z0-9_]{0,39}$/.test(prefix)) return prefix;
  throw invalidOption('prefix', 'up to 40 of a-z, 0-9 and _, not starting with a digit', prefix);
}

/** Housekeeping on our own tables, in a transaction that sees each commit as it happens. */
export interface Chore {
  readonly access: 'read' | 'write';
  /** Chores that name the same lock run one at a time, across processes. */
  readonly lock?: 'migrations' | 'parking' | 'outbox';
  /** The server ends it after this long without a statement. Default: `timeoutMs`. */
  readonly idleMs?: number;
  /** Its work is one script that commits by itself, so a client that freezes holds no locks. */
  readonly isOneTrip?: boolean;
  readonly timeoutMs: number;
}

export const NO_FINDINGS: Findings = { records: new Map(), laneHeads: new Map(), positions: new Map(), horizon: 0 };

/** The SQL of one database, and how that database reports trouble. */
export interface Dialect {
  /** An expression for the database's clock, in epoch milliseconds. */
  readonly now: string;
  /** Entry `n` leads from schema version `n` to `n + 1`. A released entry never changes. */
  readonly migrations: readonly string[];
  /** Follows a SELECT that is to lock its rows. */
  readonly forUpdate: string;
  /** Follows a column, and takes the result of `integers` as its parameter. */
  readonly amongIntegers: string;
  integers(list: readonly number[]): string;
  table(name: Table): string;
  /** Locks that last to the end of the transaction, on names that need not stand for any row. */
  lockNames(db: Queryable, names: readonly Digest[]): Promise<void>;
  isFromIndex(db: Queryable, uniqueViolation: unknown, index: string): Promise<boolean>;
  hasMigrationsTable(db: Queryable): Promise<boolean>;
  beginChore(db: Queryable, chore: Chore): Promise<void>;
  /** Starts a transaction, or sets `savepoint` in the caller's, and takes the claims. */
  begin(db: Queryable, opening: Opening, savepoint: string | undefined): Promise<Findings>;
  /**
   * Writes the closing and the messages, those of one stream in their order, then commits or releases `savepoint`.
   * Where that saves a round trip it also begins the transaction that `next` returns, without waiting for its locks,
   * and resolves with that one's findings.
   */
  commit(
    db: Queryable,
    closing: Closing,
    messages: readonly Emitted[],
    savepoint: string | undefined,
    next: () => Opening | undefined,
  ): Promise<Findings | undefined>;
  /** Whether `answerRuns` is a transaction by itself. Otherwise it is called inside one. */
  readonly answersInOneTrip: boolean;
  /** The requests are for distinct runs. */
  answerRuns(db: Queryable, requests: readonly RunRequest[]): Promise<RunReply[]>;
  /**
   * Deletes records that expired at `?` or later and that no parked message refers to, up to `?` of them. Its rows sum
   * them up, singly or by operation: `operation`, `records`, and the latest `created_at` and `expires_at`.
   */
  forgetExpired(): string;
  faultOf(error: unknown): 'contention' | 'lock-timeout' | 'aborted' | 'no-transaction' | 'unique' | undefined;
}
