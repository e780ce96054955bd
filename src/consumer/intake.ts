import type { Digest } from '../core/digest.js';
import { InOrder } from '../core/in-order.js';
import type { Outage } from '../core/outage.js';
import type { ConsumerName, Sightings } from '../core/parking.js';
import { lookUp, type Runs } from '../core/runs.js';
import type { Delivery } from '../core/source.js';
import type { LeaseStore } from '../core/store.js';
import { Tally } from '../core/tally.js';
import { createJob, type Job, messageDigest } from './job.js';
import type { Lanes } from './lanes.js';
import type { Reader } from './reader.js';

/**
 * A redelivered message is counted in the store before it is touched, and the count is removed when it is settled.
 * One that is found counted has been in hand at a death. It moves to the store with its neighbours, where each runs
 * alone, before the broker's own delivery limit can drop them. If even that keeps failing, reading it may be what
 * kills, and it moves unread.
 */
const SIGHTINGS_TO_MOVE = 2;
const SIGHTINGS_TO_MOVE_UNREAD = 5;

type Sighting = number | 'parked' | 'abandoned';

/** Takes deliveries from the broker to their lanes, in arrival order. */
export class Intake {
  readonly inHand = new Tally();
  /** Includes the removal of finished sightings. */
  readonly bookkeeping = new Tally();
  readonly #name: ConsumerName;
  readonly #sightings: Sightings;
  readonly #runs: Runs;
  readonly #reader: Reader;
  readonly #lanes: Lanes;
  readonly #outage: Outage;
  readonly #arrivals = new InOrder();
  /** Copies that are in hand together share a sighting: neither has outlived a process that the other has not. */
  readonly #watched = new Map<Digest, { copies: number; sighting: Promise<Sighting> }>();
  #seen = new Map<Digest, (sighting: Sighting) => void>();
  #finished: Digest[] = [];

  constructor(
    name: ConsumerName,
    { parking, runs }: Pick<LeaseStore, 'parking' | 'runs'>,
    reader: Reader,
    lanes: Lanes,
    outage: Outage,
  ) {
    this.#name = name;
    this.#sightings = parking.sightings;
    this.#runs = runs;
    this.#reader = reader;
    this.#lanes = lanes;
    this.#outage = outage;
  }

  accept(delivery: Delivery): void {
    const digest = delivery.redelivered ? messageDigest(this.#name, delivery) : undefined;
    this.inHand.add();
    const job: Job = createJob(delivery, undefined, (isSettled) => {
      if (isSettled) delivery.ack(job.awaitsRetry);
      if (digest) this.#unwatch(digest);
      this.inHand.done();
    });
    if (delivery.flaw) job.obstacle = { reason: 'undecodable', error: delivery.flaw };
    const read = digest ? this.#watch(digest).then((sighting) => this.#screen(job, sighting)) : this.#reader.read(job);
    this.#arrivals.add(read, this.#enqueue);
  }

  readonly #enqueue = (job: Job | undefined): void => {
    if (job) this.#lanes.add(job);
  };

  async #screen(job: Job, sighting: Sighting): Promise<Job | undefined> {
    if (typeof sighting !== 'number') {
      job.release(sighting === 'parked');
      return undefined;
    }
    if (sighting < SIGHTINGS_TO_MOVE_UNREAD) await this.#reader.read(job);
    if (sighting >= SIGHTINGS_TO_MOVE && !(await this.#isRepeat(job))) job.obstacle ??= { reason: 'interrupted' };
    return job;
  }

  /** Its handler will not run, so it cannot be what kills, and must not be parked behind the one that is. */
  async #isRepeat({ task }: Job): Promise<boolean> {
    if (!task) return false;
    const found = await lookUp(this.#runs, task.subject.id, task.operation.spec.id).catch(() => undefined);
    return found?.kind === 'record';
  }

  #watch(digest: Digest): Promise<Sighting> {
    const watch = this.#watched.get(digest) ?? {
      copies: 0,
      sighting: new Promise<Sighting>((resolve) => this.#seen.set(digest, resolve)),
    };
    watch.copies++;
    this.#watched.set(digest, watch);
    this.#recordSoon();
    return watch.sighting;
  }

  #unwatch(digest: Digest): void {
    const watch = this.#watched.get(digest);
    if (!watch || --watch.copies > 0) return;
    this.#watched.delete(digest);
    this.#finished.push(digest);
    this.#recordSoon();
  }

  #recordSoon(): void {
    if (this.bookkeeping.count > 0) return;
    this.bookkeeping.add();
    setImmediate(() => void this.#recordAll());
  }

  async #recordAll(): Promise<void> {
    while (this.#seen.size > 0 || this.#finished.length > 0) {
      const [seen, finished] = [this.#seen, this.#finished];
      this.#seen = new Map();
      this.#finished = [];
      const counts = await this.#record([...seen.keys()], finished);
      if (!counts && seen.size > 0) this.#lanes.abandon();
      for (const [digest, resolve] of seen) resolve(counts?.get(digest) ?? 'abandoned');
    }
    this.bookkeeping.done();
  }

  async #record(seen: Digest[], finished: Digest[]): Promise<Map<Digest, Sighting> | undefined> {
    while (true) {
      try {
        return await this.#sightings.record(this.#name, seen, finished);
      } catch (error) {
        if (!(await this.#outage.sitOut(error))) return undefined;
      }
    }
  }
}
