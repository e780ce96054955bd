import { Fifo } from '../../core/fifo.js';
import type { Receiver } from '../../core/source.js';
import { farewell } from '../shared/farewell.js';
import { repeat } from '../shared/repeat.js';
import { Partition } from './partition.js';
import { type KafkaRecord, toMessage } from './record.js';

export interface Place {
  readonly topic: string;
  readonly partition: number;
}

interface Offset extends Place {
  readonly offset: bigint;
}

const COMMIT_EVERY_MS = 100;
/** Commits fail during each rebalance, and are then merely late. */
const FAILURES_TO_REPORT = 50;

export const placeId = ({ topic, partition }: Place): string => `${partition}:${topic}`;

/**
 * Delivers the records of a group member's partitions, and commits each one's finished prefix. That is safe in any
 * generation: a late commit can only set a partition back.
 */
export class Assignment {
  readonly #receiver: Receiver;
  readonly #send: (offsets: Offset[]) => Promise<unknown>;
  readonly #stopCommitting: () => void;
  #partitions = new Map<string, Partition>();
  /** Those with records waiting. They take turns, so that one busy key cannot fill the window. */
  #turns = new Fifo<Partition>();
  #waiting = 0;
  #inHand = 0;
  #failures = 0;
  #committing: Promise<void> | undefined;
  #isWoundDown = false;
  #onRoom: (() => void)[] = [];
  #isScheduled = false;

  constructor(receiver: Receiver, commit: (offsets: Offset[]) => Promise<unknown>) {
    this.#receiver = receiver;
    this.#send = commit;
    const commitNow = (): Promise<void> => {
      this.#committing = this.#commit();
      return this.#committing;
    };
    this.#stopCommitting = repeat(COMMIT_EVERY_MS, commitNow, (error) => {
      if (++this.#failures === FAILURES_TO_REPORT) receiver.troubled(error);
    });
  }

  /** Whether it is time for the next fetch. */
  get hasRoom(): boolean {
    return !this.#isWoundDown && this.#waiting <= this.#receiver.prefetch * 2;
  }

  /** Calls back once, when there is room. */
  onRoom(listener: () => void): void {
    this.#onRoom.push(listener);
    this.#deliver();
  }

  /** What is in hand of a revoked partition still finishes. Its next owner gets that again, and finds it done. */
  assign(places: readonly Place[]): void {
    const before = this.#partitions;
    this.#partitions = new Map();
    this.#turns = new Fifo();
    this.#waiting = 0;
    for (const place of places) {
      const partition = before.get(placeId(place)) ?? new Partition(place.topic, place.partition);
      // Another member may have had it in a generation that this one has missed.
      partition.probation.restart();
      this.#partitions.set(placeId(place), partition);
      this.#waiting += partition.waiting;
      if (partition.waiting > 0) this.#turns.push(partition);
    }
    this.#deliver();
  }

  add(place: Place, records: readonly KafkaRecord[], until: bigint): void {
    const partition = this.#partitions.get(placeId(place));
    if (!partition) return;
    const before = partition.waiting;
    partition.add(records, until);
    this.#waiting += partition.waiting - before;
    if (before === 0 && partition.waiting > 0) this.#turns.push(partition);
    this.#deliverSoon();
  }

  windDown(): void {
    this.#isWoundDown = true;
  }

  async close(): Promise<void> {
    this.windDown();
    this.#stopCommitting();
    await farewell(async () => {
      await this.#committing?.catch(() => {});
      await this.#commit();
    });
  }

  #deliverSoon(): void {
    if (this.#isScheduled) return;
    this.#isScheduled = true;
    process.nextTick(() => {
      this.#isScheduled = false;
      this.#deliver();
    });
  }

  #deliver(): void {
    while (!this.#isWoundDown && this.#inHand < this.#receiver.prefetch) {
      const partition = this.#turns.shift();
      if (!partition) break;
      const taken = partition.take();
      if (!taken) continue;
      if (partition.waiting > 0) this.#turns.push(partition);
      this.#waiting--;
      this.#inHand++;
      const { record, unfinished } = taken;
      const { envelope, body } = toMessage(partition.topic, record);
      const ack = (): void => {
        partition.finish(unfinished);
        this.#inHand--;
        this.#deliverSoon();
      };
      this.#receiver.deliver({ envelope, body, redelivered: partition.probation.isOn, ack });
    }
    if (this.hasRoom) for (const listener of this.#onRoom.splice(0)) listener();
  }

  async #commit(): Promise<void> {
    const moved = [...this.#partitions.values()].flatMap((partition) => {
      const offset = partition.offsetToCommit;
      return offset === undefined ? [] : [{ partition, offset }];
    });
    if (moved.length === 0) return;
    await this.#send(moved.map(({ partition: { topic, index }, offset }) => ({ topic, partition: index, offset })));
    this.#failures = 0;
    for (const { partition, offset } of moved) partition.committedAt(offset);
  }
}
