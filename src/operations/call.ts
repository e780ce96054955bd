import type { Digest } from '../core/digest.js';
import type { Result, StoredResult, Written } from '../core/values.js';
import type { Identified } from './identify.js';

/** Deliveries that must not overtake each other: once one is not finished, the rest are skipped. */
export interface Chain {
  isBroken: boolean;
}

/** What a consumer adds to a call. */
export interface DeliveryTerms {
  readonly chain: Chain;
  /** It is `held` if this lane starts with a parked message of another key. */
  readonly lane: Digest | undefined;
  /** It is `too-old` if it has no record, and records from this time have been forgotten. */
  readonly sentAt: number | undefined;
}

/** A call on its way to a verdict. It may take several transactions to get there. */
export interface Call {
  readonly subject: Identified;
  readonly delivery: DeliveryTerms | undefined;
  /** A `Rejection` whose writes have been rolled back. The next transaction stores it, and does not run the handler. */
  refusal: Written | undefined;
  /** A unique violation that may be its index guard's. The next transaction finds out, and does not run the handler. */
  collision: { violation: unknown; thrown: unknown } | undefined;
  isAnswered: boolean;
}

/** `headsLane`: a parked message with this key is first in the lane, and can now be settled too. */
export type Verdict =
  | { status: 'ran'; result: Result; headsLane: boolean }
  | { status: 'found'; stored: StoredResult; headsLane: boolean }
  | { status: 'stale'; headsLane: boolean }
  | { status: 'early' }
  | { status: 'conflict' }
  | { status: 'busy' }
  | Unknown
  | { status: 'too-old' }
  | { status: 'held'; head: Digest }
  | { status: 'skipped' }
  | { status: 'failed'; error: unknown; isStoreFault: boolean };

export interface Unknown {
  readonly status: 'unknown';
  /** Only an operator, or the late success of the call, can settle it. */
  readonly held: boolean;
  /** How long until another try can. */
  readonly settlesInMs: number;
  readonly cause: unknown;
  /** Whether the run is still as it was when this was said. */
  stillHolds(): Promise<boolean>;
}

/** Takes an operation's calls to their verdicts. */
export interface Engine {
  submit(subject: Identified, delivery: DeliveryTerms | undefined, resolve: (verdict: Verdict) => void): void;
  /** Gives `use` its turn in the caller's transaction. */
  join(tx: unknown, use: (run: (subject: Identified) => Promise<Verdict>) => Promise<Verdict>): Promise<Verdict>;
}

/** For a key without a record: whether it may have had one that is forgotten. */
export function isTooOld(delivery: DeliveryTerms | undefined, horizon: number): boolean {
  return horizon > 0 && (delivery?.sentAt ?? Infinity) <= horizon;
}

/** Nobody wants this call to run any more. */
export function isMoot(call: Call): boolean {
  return call.isAnswered || call.delivery?.chain.isBroken === true;
}

export function breaksChain({ status }: Verdict): boolean {
  return status === 'failed' || status === 'busy' || status === 'held' || status === 'unknown';
}
