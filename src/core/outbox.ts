import type { Digest } from './digest.js';
import type { ErrorSummary } from './errors.js';

/** The headers of an ordered message. */
export const STAMP = {
  producer: 'onceward-producer',
  stream: 'onceward-stream',
  sequence: 'onceward-sequence',
  /** The sequence number before this one. Sent only if an operator has discarded those in between. */
  previous: 'onceward-previous',
} as const;

/** A message as its transaction writes it. */
export interface Emitted {
  readonly application: string;
  readonly id: string;
  readonly topic: string;
  /** Stands for its topic and `orderBy` value. Its number in the stream is taken under a lock that lasts to the commit. */
  readonly stream: Digest | null;
  /** JSON of `Extras`, if there are any. */
  readonly extras: Buffer | null;
  readonly body: Buffer;
}

export interface Extras {
  orderBy?: readonly string[] | undefined;
  headers?: Readonly<Record<string, string>> | undefined;
}

/** A message as the relay reads it. */
export interface Unsent extends Extras {
  readonly row: number;
  readonly id: string;
  readonly topic: string;
  readonly place: { stream: Digest; sequence: number; previous: number; isPreviousUnsent: boolean } | undefined;
  readonly body: Buffer;
  readonly createdAt: number;
  readonly attempts: number;
}

export interface RelayName {
  readonly application: string;
  /** Of relays with the same topics, one works at a time. */
  readonly topics: readonly string[] | undefined;
  readonly owner: string;
}

/** What a relay has to tell since its last exchange. */
export interface RelayReport {
  readonly sent: number[];
  readonly refused: { row: number; error: ErrorSummary; retryInMs: number }[];
  /** Behind an unsent message. If that one has been refused, they are set aside until it has gone. */
  readonly blocked: number[];
}

export interface UnsentQuery {
  readonly afterRow: number;
  readonly count: number;
  /** The first message is read whatever its size. */
  readonly bytes: number;
}

export interface OutboxMessage extends Extras {
  id: string;
  /** The id that the broker and its consumers see. */
  messageId: string;
  topic: string;
  sequence: number | undefined;
  /** `failing` has been refused, and is tried again at `retryAt`. `held` waits behind such a message. */
  state: 'waiting' | 'failing' | 'held';
  attempts: number;
  error: ErrorSummary | undefined;
  createdAt: Date;
  retryAt: Date | undefined;
  bytes: number;
}

export interface OutboxQuery {
  topic?: string | undefined;
  state?: OutboxMessage['state'] | undefined;
  /** The `next` of the page before. */
  after?: string | undefined;
  /** Default: 100. */
  limit?: number | undefined;
}

/** The unsent messages in each state. */
export interface OutboxCensus extends Record<OutboxMessage['state'], number> {
  /** The age of the oldest, or 0. */
  lagMs: number;
  /** How many relays lead a set of topics now. */
  relays: number;
}

export interface OutboxCatalog {
  census(application: string): Promise<OutboxCensus>;
  list(application: string, query: OutboxQuery & { limit: number }): Promise<OutboxMessage[]>;
  show(application: string, id: string): Promise<(OutboxMessage & { body: Buffer }) | undefined>;
  decide(application: string, id: string, action: 'retry' | 'discard'): Promise<'done' | 'missing' | 'running'>;
}

export interface Outbox {
  readonly catalog: OutboxCatalog;
  /**
   * Takes or renews the lead for `leaseMs`, and makes refused messages that are due ready again.
   * Returns the application's producer id, or nothing if another relay leads.
   */
  lead(relay: RelayName, leaseMs: number): Promise<string | undefined>;
  /** Writes the report and then reads ready messages by row, in one transaction. */
  exchange(relay: RelayName, report: RelayReport, query: UnsentQuery | undefined): Promise<Unsent[]>;
  /** Hears of this process's messages: after their commit, or, in the caller's own transaction, before it. */
  onEmitted(listener: (isCommitted: boolean) => void): () => void;
}
