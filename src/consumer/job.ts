import { createHash } from 'node:crypto';
import { type Digest, finishDigest, joinParts } from '../core/digest.js';
import type { Gate } from '../core/guard.js';
import type { ConsumerName, LeasedMessage, ParkReason } from '../core/parking.js';
import type { Message } from '../core/source.js';
import type { Trace } from '../core/tracing.js';
import type { Dispatcher } from '../operations/dispatcher.js';
import type { Identified } from '../operations/identify.js';

/** A message in hand, from the broker or from the store. */
export interface Job {
  readonly message: Message;
  readonly leased: LeasedMessage | undefined;
  /** Missing if the message could not be read. */
  task: Task | undefined;
  /** Set if it is to be parked without running. */
  obstacle: Obstacle | undefined;
  /** Connections lost while it ran. */
  disconnections: number;
  /** How often it was too large to park. */
  refusals: number;
  /** It has been parked with another try to come. */
  awaitsRetry: boolean;
  trace: Trace | undefined;
  /** Called once. `isSettled`: its outcome or its parking has committed. Otherwise it must come again. */
  release(isSettled: boolean): void;
}

export interface Task {
  readonly operation: Dispatcher;
  readonly subject: Identified;
  /** Shared by the messages of one `orderBy` value, whatever their operation; otherwise by the copies of one key. */
  readonly lane: Digest;
}

export interface Obstacle {
  readonly reason: ParkReason;
  readonly error?: unknown;
  /** For an unknown outcome that another try can settle: how long until then. */
  readonly settlesInMs?: number | undefined;
  /** The operation that the message was meant for, where there is no task to tell. */
  readonly operation?: string | undefined;
  /** Its place in a sequence, where that can be made out all the same. */
  readonly gate?: Gate | undefined;
}

export function createJob(message: Message, leased: LeasedMessage | undefined, release: Job['release']): Job {
  return {
    message,
    leased,
    task: undefined,
    obstacle: undefined,
    disconnections: 0,
    refusals: 0,
    awaitsRetry: false,
    trace: undefined,
    release,
  };
}

/** Stored format. Equal for two messages only if no operation could tell them apart. */
export function messageDigest({ application, consumer }: ConsumerName, { envelope, body }: Message): Digest {
  const { id, topic, timestamp, headers, orderingKey, tombstone } = envelope;
  const sorted = Object.keys(headers)
    .sort()
    .map((name) => [name, headers[name]]);
  const described = JSON.stringify([id, topic, timestamp, sorted, orderingKey, tombstone]);
  return finishDigest(
    createHash('sha256')
      .update(joinParts([application, consumer, described]))
      .update(body),
  );
}
