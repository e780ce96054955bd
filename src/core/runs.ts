import type { Digest } from './digest.js';
import { harmless } from './store-faults.js';
import type { StoredResult } from './values.js';

// A run is an external call or a saga that has begun and has no record yet. It never expires. The store only
// compares and swaps: what a run's progress means is known to src/operations/runs alone.

/** All times are epoch milliseconds on the store's clock. */
export interface StoredRun {
  readonly id: Digest;
  /** Made anew by its writer for each new `progress`. It is the owner check, and shows a writer its own write. */
  readonly stamp: string;
  /** JSON. */
  readonly progress: string;
  readonly startedAt: number;
  readonly leasedUntil: number;
  /** When a surviving process should take it up. */
  readonly dueAt: number | null;
}

interface Subject {
  readonly id: Digest;
  readonly operation: number;
}

interface Condition extends Subject {
  /** The stamp that the run must have. */
  readonly expected: string;
  /** Set by all but the holder: the `leasedUntil` that was seen to have passed, and must not have moved since. */
  readonly lapsedAt: number | null;
}

export interface Reading extends Subject {
  readonly kind: 'read';
  readonly keepMs: number | null;
}

/** Only if the key has neither a run nor a record. A store with transactions gives it a `PLACEHOLDER` too. */
export interface RunOpening extends Subject {
  readonly kind: 'open';
  readonly fingerprint: Digest | null;
  readonly stamp: string;
  readonly progress: string;
  readonly leaseMs: number;
  /** It is due this long after the lease has ended, or never. */
  readonly restMs: number | null;
}

/** A `progress` or `leaseMs` of null leaves that as it is. */
export interface RunUpdate extends Condition {
  readonly kind: 'update';
  readonly stamp: string;
  readonly progress: string | null;
  readonly leaseMs: number | null;
  readonly restMs: number | null;
}

/** Puts a record in the run's place. */
export interface RunFinish extends Condition {
  readonly kind: 'finish';
  readonly fingerprint: Digest | null;
  readonly result: StoredResult;
  readonly keepMs: number | null;
}

export interface RunRemoval extends Condition {
  readonly kind: 'free';
}

export type RunWrite = RunOpening | RunUpdate | RunFinish | RunRemoval;
export type RunRequest = Reading | RunWrite;

/** What the key has. `horizon` is as in `Findings`, and is only told to a `read`. */
export type RunFinding =
  | { readonly kind: 'nothing'; readonly horizon: number }
  | { readonly kind: 'record'; readonly fingerprint: Digest | null; readonly result: StoredResult }
  | (StoredRun & { readonly kind: 'run'; readonly now: number });

export interface RunWritten {
  readonly kind: 'written';
  readonly now: number;
  /** Higher than that of any earlier write to the key. */
  readonly fence: number;
  /** `performance.now()` when the request left its queue. */
  readonly sentAt: number;
}

export type RunReply = RunFinding | RunWritten;

export interface Runs {
  /**
   * Requests that are made together share a round trip. A write whose condition holds is still refused while a
   * transaction has the run locked or the key claimed. Rejects with `COMMIT_UNKNOWN` if it may have been
   * written all the same.
   */
  request(request: RunRequest): Promise<RunReply>;
  /** The operation's runs that are due soonest, in that order. `inMs` is not positive for those that are due now. */
  upcoming(operation: number, limit: number): Promise<{ id: Digest; inMs: number }[]>;
  /** The runs of all applications in the order of their ids. An empty page is the last. */
  list(after: Digest | undefined, limit: number): Promise<{ runs: StoredRun[]; now: number }>;
}

/** What a key has now. */
export function lookUp(runs: Runs, id: Digest, operation: number, keepMs: number | null = null): Promise<RunFinding> {
  return runs.request({ kind: 'read', id, operation, keepMs }) as Promise<RunFinding>;
}

/** Holders go first. In a burst their results and renewals would otherwise wait for every new claim, and leases lapse. */
export const BATCHING = {
  idOf: ({ id }: RunRequest): Digest => id,
  bytesOf: sizeOf,
  isUrgent: isHolders,
  unsent: harmless,
};

export function isHolders(request: RunRequest): boolean {
  return request.kind !== 'read' && request.kind !== 'open' && request.lapsedAt === null;
}

function sizeOf(request: RunRequest): number {
  if (request.kind === 'finish') return request.result?.byteLength ?? 0;
  return request.kind === 'open' || request.kind === 'update' ? (request.progress?.length ?? 0) : 0;
}
