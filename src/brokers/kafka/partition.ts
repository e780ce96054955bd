import { Fifo } from '../../core/fifo.js';
import { Probation } from '../shared/probation.js';
import type { KafkaRecord } from './record.js';

/** Linked, so that a slow record costs no memory for those that finish behind it. */
interface Unfinished {
  readonly offset: bigint;
  earlier: Unfinished | undefined;
  later: Unfinished | undefined;
}

/** One assigned partition: what has been fetched, and how far it is safe to commit. Offsets may have gaps. */
export class Partition {
  readonly topic: string;
  readonly index: number;
  readonly probation = new Probation();
  /** At first, where reading began. */
  #committed: bigint | undefined;
  #waiting = new Fifo<KafkaRecord>();
  #last: Unfinished | undefined;
  #fetchedUntil: bigint | undefined;

  constructor(topic: string, index: number) {
    this.topic = topic;
    this.index = index;
  }

  get waiting(): number {
    return this.#waiting.size;
  }

  /** `until` is the offset after everything in this fetch, markers and aborted records included. */
  add(records: readonly KafkaRecord[], until: bigint): void {
    const from = records[0]?.offset ?? until;
    this.#committed ??= records[0]?.offset;
    if (this.#fetchedUntil !== undefined && from < this.#fetchedUntil) this.#forgetFrom(from);
    for (const record of records) this.#waiting.push(record);
    this.#fetchedUntil = until;
  }

  take(): { record: KafkaRecord; unfinished: Unfinished } | undefined {
    const record = this.#waiting.shift();
    if (!record) return undefined;
    const unfinished: Unfinished = { offset: record.offset, earlier: this.#last, later: undefined };
    if (this.#last) this.#last.later = unfinished;
    this.#last = unfinished;
    return { record, unfinished };
  }

  finish({ earlier, later }: Unfinished): void {
    if (earlier) earlier.later = later;
    if (later) later.earlier = earlier;
    else this.#last = earlier;
  }

  /** Where to commit, unless that is done. The least, not the oldest: a client that rejoins goes back in the log. */
  get offsetToCommit(): bigint | undefined {
    let least = this.#waiting.peek()?.offset ?? this.#fetchedUntil;
    for (let each = this.#last; each; each = each.earlier)
      if (least === undefined || each.offset < least) least = each.offset;
    return least === this.#committed ? undefined : least;
  }

  committedAt(offset: bigint): void {
    this.#committed = offset;
    this.probation.progressed();
  }

  /** These are being fetched again. */
  #forgetFrom(offset: bigint): void {
    const before = this.#waiting;
    this.#waiting = new Fifo();
    for (let record = before.shift(); record && record.offset < offset; record = before.shift())
      this.#waiting.push(record);
  }
}
