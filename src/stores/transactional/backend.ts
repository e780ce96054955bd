import { invalidOption } from '../../core/options.js';
import type { Emitted } from '../../core/outbox.js';
import type { Weakness } from '../../core/oversight.js';
import type { RunReply, RunRequest } from '../../core/runs.js';
import type { Closing, Findings, Opening } from '../../core/store.js';
import type { SizeLimit } from '../size-limit.js';
import type { Tables } from './tables.js';

export interface TableOptions {
  /** The start of every table's name. Default: `onceward_`. */
  prefix?: string | undefined;
}

export function tablePrefix({ prefix = 'onceward_' }: TableOptions): string {
  if (typeof prefix === 'string' && /^[a-z_][a-z0-9_]{0,39}$/.test(prefix)) return prefix;
  throw invalidOption('prefix', 'up to 40 of a-z, 0-9 and _, not starting with a digit', prefix);
}

export const CHORE_LOCKS = ['parking', 'outbox', 'runs'] as const;

/** Housekeeping on our own tables, in a transaction that sees every commit from before it got its lock. */
export interface Chore {
  readonly access: 'read' | 'write';
  /** Chores that name the same lock run one at a time, across processes. */
  readonly lock?: 'migrations' | (typeof CHORE_LOCKS)[number];
  /** The server ends it after this long without a statement. Default: `timeoutMs`. */
  readonly idleMs?: number;
  /** Its work is one script that commits by itself, so a client that freezes holds no locks. */
  readonly isOneTrip?: boolean;
  /** Its caller must learn that a lost commit may have gone through, and deals with contention itself. */
  readonly isForRuns?: boolean;
  readonly timeoutMs: number;
}

export const NO_FINDINGS: Findings = { records: new Map(), laneHeads: new Map(), positions: new Map(), horizon: 0 };

/** Our own time-out should fire before the server's, because it gives the better message. */
export const SERVER_TIMEOUT_MARGIN_MS = 1000;

export type Fault =
  // A deadlock or a serialization failure. The same work may well succeed next time.
  | 'contention'
  | 'lock-timeout'
  // The statement was refused because an earlier one had failed.
  | 'aborted'
  // A savepoint was set outside a transaction.
  | 'no-transaction'
  | 'unique'
  // The server cannot be reached, and the driver has no event that says so.
  | 'lost';

/** How one database claims and commits, and how it reports trouble. `C` is a connection of its driver. */
export interface Backend<C> {
  /** The current schema version. */
  readonly version: number;
  /** How often a call is tried that keeps meeting contention. */
  readonly mostContentions: number;
  /** Equal for two backends only if, on one connection, they mean the same tables. It may change in `versionOf`. */
  address(): string;
  /** 0 if our tables are missing. */
  versionOf(connection: C): Promise<number>;
  migrate(connection: C, from: number): Promise<void>;
  migrationSql(from: number): string;
  tables(connection: C): Tables;
  beginChore(connection: C, chore: Chore): Promise<void>;
  /** Starts a transaction, or sets `savepoint` in the caller's, and takes the claims. */
  begin(connection: C, opening: Opening, savepoint: string | undefined): Promise<Findings>;
  /**
   * Writes the closing and the messages, those of one stream in their order, then commits or releases `savepoint`.
   * Where that saves a round trip it also begins the transaction that `next` returns, without waiting for its locks,
   * and resolves with that one's findings.
   */
  commit(
    connection: C,
    closing: Closing,
    messages: readonly Emitted[],
    savepoint: string | undefined,
    next: () => Opening | undefined,
  ): Promise<Findings | undefined>;
  /** Without savepoints, it keeps the caller's whole transaction from committing. */
  undo(connection: C, savepoint: string, cause: unknown): Promise<void>;
  readonly hasSavepoints: boolean;
  /** Answers requests for distinct runs in one statement that commits by itself, where the database can. */
  answerRuns?(connection: C, requests: readonly RunRequest[]): Promise<RunReply[]>;
  isFromIndex(connection: C, uniqueViolation: unknown, index: string): Promise<boolean>;
  /** Where the server takes less than a client can carry. */
  sizeLimit?(connection: C): Promise<SizeLimit>;
  weakSettings(connection: C): Promise<Weakness[]>;
  faultOf(error: unknown): Fault | undefined;
}

export const MOST_CONTENTIONS = 12;
