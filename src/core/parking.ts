import type { Digest } from './digest.js';
import type { ErrorSummary } from './errors.js';
import type { Gate } from './guard.js';
import type { Message } from './source.js';

export const PARK_REASONS = [
  // The handler threw. It holds back its lane.
  'failed',
  // Its external call may or may not have happened. It holds back its lane.
  'unknown',
  // The process died while it ran alone, several times. It holds back its lane.
  'crashed',
  // It was in hand when a process died, and will run alone.
  'interrupted',
  // It waits behind an earlier message of its lane.
  'held',
  // Its guard awaits an earlier message. It runs by itself when its turn comes.
  'early',
  'undecodable',
  'unroutable',
  'invalid',
  'keyless',
  'oversized',
  'conflict',
  'too-old',
] as const;

export type ParkReason = (typeof PARK_REASONS)[number];

/** What an operator wants to know of a parked message. */
export interface ParkedDetail {
  operation?: string | undefined;
  key?: readonly string[] | undefined;
  orderBy?: readonly string[] | undefined;
  error?: ErrorSummary | undefined;
}

/** Why a message is in the store, and what happens to it next. */
export interface Standing {
  readonly reason: ParkReason;
  readonly detail: ParkedDetail;
  /** Only the first message of a lane runs, and new deliveries queue behind it. Without one it holds nothing back. */
  readonly lane: Digest | undefined;
  /** The record that its key has or would have. Clean-up leaves that record alone. */
  readonly record: { id: Digest; operation: number } | undefined;
  /** What its guard asks for. Discarding a message of a sequence moves the sequence on. */
  readonly gate: Gate | undefined;
  readonly attempts: number;
  /** Runs that began and never reported back. */
  readonly interruptions: number;
  /** Without it the message waits for its turn in the lane, or for an operator. */
  readonly retryInMs: number | undefined;
}

export interface Lease {
  readonly id: string;
  readonly owner: string;
}

export interface LeasedMessage extends Message {
  readonly lease: Lease;
  readonly lane: Digest | undefined;
  readonly detail: ParkedDetail;
  readonly attempts: number;
  /** Before this run. */
  readonly interruptions: number;
  /** The time to hold against the horizon; none if its record cannot have been forgotten. */
  readonly sentAt: number | undefined;
}

export type ParkingChange =
  /** A message whose `digest` is parked already is not added twice. */
  | { kind: 'add'; message: Message; digest: Digest; standing: Standing }
  /** Ends the lease. Does nothing if another owner has taken over. */
  | { kind: 'update'; lease: Lease; standing: Standing }
  | { kind: 'remove'; lease: Lease }
  /** This key has an outcome, so its copies that hold a lane are due now. `remove` implies it. */
  | { kind: 'wake'; record: Digest };

export interface ConsumerName {
  readonly application: string;
  readonly consumer: string;
}

export interface LeaseRequest {
  readonly leaseMs: number;
  readonly count: number;
  /** The first message is leased whatever its size. */
  readonly bytes: number;
  /** Takes the messages with interruptions instead of those without. */
  readonly interrupted: boolean;
}

export interface ParkedMessage extends ParkedDetail {
  id: string;
  consumer: string;
  /** `parked` needs an operator. `retrying` runs again by itself. `held` waits behind `heldBy`, `early` for its turn. */
  state: 'parked' | 'retrying' | 'held' | 'early';
  reason: ParkReason;
  heldBy: string | undefined;
  attempts: number;
  parkedAt: Date;
  retryAt: Date | undefined;
  messageId: string | undefined;
  topic: string | undefined;
  headers: Record<string, string>;
  timestamp: Date | undefined;
  orderingKey: string | undefined;
  bytes: number;
}

export function stateOf(reason: ParkReason, isScheduled: boolean, isBehind: boolean): ParkedMessage['state'] {
  return isBehind ? 'held' : isScheduled ? 'retrying' : reason === 'early' ? 'early' : 'parked';
}

/** A consumer's parked messages with one reason. */
export interface ParkedGroup {
  consumer: string;
  reason: ParkReason;
  count: number;
  /** How many of them have a time to run at. */
  scheduled: number;
  /** When the oldest was parked. */
  since: Date;
}

export interface ParkedForKey {
  /** The first of the parked messages that have this key. */
  parked: ParkedMessage[];
  /** How many messages wait behind those, and the first of them. */
  behind: { count: number; first: ParkedMessage[] };
}

export interface ParkedQuery {
  consumer?: string | undefined;
  reason?: ParkReason | undefined;
  /** The `next` of the page before. */
  after?: string | undefined;
  /** Default: 100. */
  limit?: number | undefined;
}

/** An entity whose messages wait for one that has not been applied. */
export interface Gap {
  /** Of the first parked message that waits. */
  id: string;
  consumer: string;
  operation: string;
  entity: readonly string[];
  /** The entity's last number, or its state. */
  position: string | undefined;
  /** The number, or any of the states, that the first message needs it to reach. */
  needs: readonly (string | null)[];
  /** True of a sequence. A state cannot be skipped. */
  isSkippable: boolean;
  waiting: number;
  since: Date;
}

/** The consumer's side. All times are on the store's clock. */
export interface ParkedQueue {
  /**
   * Commits all or none, and returns the id of each message that was changed. A lane's new first message becomes due.
   * Rejects with `LIMIT_EXCEEDED` if a new message is too large for the store.
   */
  write(name: ConsumerName, changes: readonly ParkingChange[]): Promise<(string | undefined)[]>;
  /** For each lane, the record id of its first parked message, if it has one. */
  heads(application: string, lanes: readonly Digest[]): Promise<(Digest | undefined)[]>;
  /** How long until something can be leased; `Infinity` if nothing is scheduled. */
  nextDue(name: ConsumerName): Promise<{ inMs: number; interruptedInMs: number }>;
  /** Due messages, each followed by those that it holds back. Counts an interruption until the lease is ended. */
  lease(name: ConsumerName, request: LeaseRequest): Promise<LeasedMessage[]>;
  /** Makes due the early messages of `entities`, or of all, whose turn has come. Returns false if none can be waiting. */
  release(name: ConsumerName, entities: readonly Digest[] | undefined): Promise<boolean>;
  renew(name: ConsumerName, leases: readonly Lease[], leaseMs: number): Promise<void>;
}

/** Makes due the messages, of any consumer, that were waiting for this key's outcome. */
export async function wakeParked(queue: ParkedQueue, application: string, record: Digest): Promise<void> {
  await queue.write({ application, consumer: '' }, [{ kind: 'wake', record }]);
}

/** Counts how often a redelivered message was taken in hand and never finished. */
export interface Sightings {
  /** Returns each digest's count, this sighting included, or `'parked'` if it is parked for its interruptions. */
  record(
    name: ConsumerName,
    seen: readonly Digest[],
    finished: readonly Digest[],
  ): Promise<Map<Digest, number | 'parked'>>;
}

/** The operator's side. */
export interface ParkedCatalog {
  list(application: string, query: ParkedQuery & { limit: number }): Promise<ParkedMessage[]>;
  show(application: string, id: string): Promise<(ParkedMessage & { body: Buffer }) | undefined>;
  decide(application: string, id: string, action: 'retry' | 'discard'): Promise<'done' | 'missing' | 'running'>;
  groups(application: string): Promise<ParkedGroup[]>;
  /** Each list has at most `limit`. */
  forRecord(application: string, record: Digest, limit: number): Promise<ParkedForKey>;
  gaps(application: string, after: string, limit: number): Promise<Gap[]>;
  /** Moves a sequence up to just before the early message `id`. */
  skipGap(application: string, id: string): Promise<'done' | 'missing' | 'no-row'>;
}

export interface Parking {
  /** Rejects unless a message that is parked here is safe to acknowledge. */
  check(application: string): Promise<void>;
  readonly queue: ParkedQueue;
  readonly sightings: Sightings;
  readonly catalog: ParkedCatalog;
}
