import type { Digest } from './digest.js';
import type { StoredResult } from './values.js';

/** `other` stands for stale, conflict, early, busy and unknown. */
export const COUNTED = ['applied', 'replayed', 'rejected', 'failed', 'other'] as const;

export type Counts = Record<(typeof COUNTED)[number], number>;

export const noCounts = (): Counts => ({ applied: 0, replayed: 0, rejected: 0, failed: 0, other: 0 });

export function addCounts(sum: Counts, more: Counts): void {
  for (const name of COUNTED) sum[name] += more[name];
}

/** Stored format: each call is counted in one span of each length. `ever` is the list of an application's operations. */
export const SPANS = {
  minute: { ms: 60_000, kept: 60 },
  hour: { ms: 3_600_000, kept: 168 },
  ever: { ms: 0, kept: 1 },
} as const;

export type Span = keyof typeof SPANS;

export const startOf = (spanMs: number, time: number): number => spanMs && time - (time % spanMs);

export interface CountedSpan extends Counts {
  readonly operation: string;
  readonly startsAt: number;
}

export interface RecordFacts {
  readonly createdAt: number;
  readonly expiresAt: number | undefined;
  readonly result: StoredResult;
}

/** A `problem` can lose or double an effect, or has stopped work. A `warning` can come to that. */
export interface Weakness {
  readonly level: 'problem' | 'warning';
  /** What is wrong, and what to do. */
  readonly message: string;
}

/** What operators ask of a store, beside its catalogs of messages. All times are on the store's clock. */
export interface Oversight {
  /** The names that are registered, or under which calls have been counted or messages are kept. May repeat one. */
  applications(): Promise<string[]>;
  /** Makes the application known before it has counted anything. */
  register(application: string): Promise<void>;
  /** Adds to the current span of each length. */
  count(application: string, byOperation: ReadonlyMap<string, Counts>): Promise<void>;
  /** May include spans that are no longer kept. */
  counted(application: string, span: Span): Promise<{ now: number; spans: CountedSpan[] }>;
  readRecord(id: Digest): Promise<RecordFacts | undefined>;
  /** Returns false if there was none. */
  forgetRecord(id: Digest): Promise<boolean>;
  /** Whether clean-up has left a record that it could have forgotten this long ago. */
  isCleanupBehind(byMs: number): Promise<boolean>;
  /** The server's settings under which it can forget what it has confirmed. */
  weakSettings(): Promise<Weakness[]>;
}
