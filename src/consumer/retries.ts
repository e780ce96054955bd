import { Alarm } from '../core/alarm.js';
import { pause } from '../core/backoff.js';
import type { Outage } from '../core/outage.js';
import type { ConsumerName, Lease, LeasedMessage, ParkedQueue } from '../core/parking.js';
import { Tally } from '../core/tally.js';
import { createJob, type Job } from './job.js';
import type { Lanes } from './lanes.js';
import type { Reader } from './reader.js';
import type { Solitude } from './solitude.js';
import type { Turns } from './turns.js';

/** How soon an operator's retry, or a message that another replica has left, is noticed. */
const POLL_MS = 1000;
/** A lease that lapses early only has the message run alone elsewhere; the claim still keeps it to one effect. */
const LEASE_MS = 5000;
const MOST_LEASED = 256;
const MOST_LEASED_BYTES = 32 * 1024 * 1024;
/** The first interruption was in company. The rest were alone. */
const INTERRUPTIONS_TO_PARK = 4;
/** Then the other consumers of this process get a turn. */
const MOST_ALONE_MS = 2000;

/** Each message that is parked or finished asks for another look. Under a flood, looking must leave them the time. */
const REST_FACTOR = 6;
const LONGEST_REST_MS = 100;

export interface RetriesParts {
  readonly name: ConsumerName;
  readonly queue: ParkedQueue;
  readonly turns: Turns;
  readonly reader: Reader;
  readonly lanes: Lanes;
  readonly outage: Outage;
  readonly solitude: Solitude;
  readonly stopping: AbortSignal;
}

/** Takes parked messages from the store to their lanes as they become due. */
export class Retries {
  readonly inHand = new Tally();
  readonly #parts: RetriesParts;
  readonly #leases = new Set<Lease>();
  #leasedBytes = 0;
  readonly #alarm = new Alarm();
  #quiet: { forMs: number; resolve(): void } | undefined;

  constructor(parts: RetriesParts) {
    this.#parts = parts;
    parts.stopping.addEventListener('abort', () => this.lookAgain());
  }

  /** Something may have become due. */
  lookAgain(): void {
    this.#alarm.ring();
  }

  /** Resolves once nothing is running or due within `forMs`. A lease covers what a dead process has left. */
  quiet(forMs: number = LEASE_MS): Promise<void> {
    return new Promise((resolve) => {
      this.#quiet = { forMs, resolve };
      this.#parts.turns.checkAllNext();
      this.lookAgain();
    });
  }

  /** Resolves when the consumer has stopped and the last lease is given up. */
  async run(): Promise<void> {
    const { outage, stopping } = this.#parts;
    const renewal = this.#keepRenewing();
    while (!stopping.aborted) {
      this.#alarm.reset();
      try {
        const startedAt = performance.now();
        const delayMs = await this.#look();
        const isCrowded = delayMs > 0 && this.#alarm.hasRung;
        if (isCrowded) await pause(Math.min(LONGEST_REST_MS, REST_FACTOR * (performance.now() - startedAt)), stopping);
        await this.#alarm.sleep(delayMs);
      } catch (error) {
        await outage.sitOut(error);
      }
    }
    await this.inHand.atMost(0);
    clearInterval(renewal);
  }

  /** Returns how long to wait before the next look. */
  async #look(): Promise<number> {
    const { name, queue, turns, solitude } = this.#parts;
    await turns.check();
    const { inMs, interruptedInMs } = await queue.nextDue(name);
    const hasRoom = this.#leases.size <= MOST_LEASED / 2 && this.#leasedBytes <= MOST_LEASED_BYTES / 2;
    if (inMs <= 0 && hasRoom) await this.#runDue();
    // Leased only once it is alone, because the lease is what counts the interruption.
    if (interruptedInMs <= 0) await solitude.alone(() => this.#runInterrupted());
    const soonestMs = Math.min(hasRoom ? inMs : Infinity, interruptedInMs);
    const isIdle = this.inHand.count === 0 && !this.#alarm.hasRung;
    if (isIdle && this.#quiet && soonestMs > this.#quiet.forMs) this.#quiet.resolve();
    return Math.min(soonestMs, POLL_MS);
  }

  async #runDue(): Promise<void> {
    const { reader, lanes } = this.#parts;
    const jobs = await this.#lease(false, MOST_LEASED - this.#leases.size);
    // Together, so that a head's followers are in its lane if it fails.
    for (const job of await Promise.all(jobs.map((each) => reader.read(each)))) lanes.add(job);
  }

  /** One after another, while deliveries wait: those would only be parked behind these. */
  async #runInterrupted(): Promise<void> {
    const { reader, lanes } = this.#parts;
    for (const until = performance.now() + MOST_ALONE_MS; performance.now() < until; ) {
      const [job] = await this.#lease(true, 1);
      if (!job) return;
      const { interruptions, lease } = job.leased as LeasedMessage;
      if (interruptions < INTERRUPTIONS_TO_PARK) await reader.read(job);
      else job.obstacle = { reason: 'crashed', error: crashed() };
      await lanes.runAlone(job);
      if (this.#leases.has(lease)) return;
    }
  }

  async #lease(interrupted: boolean, count: number): Promise<Job[]> {
    const { name, queue, stopping } = this.#parts;
    if (stopping.aborted) return [];
    const bytes = MOST_LEASED_BYTES - this.#leasedBytes;
    const messages = await queue.lease(name, { leaseMs: LEASE_MS, count, bytes, interrupted });
    this.inHand.add(messages.length);
    return messages.map((leased) => {
      this.#leases.add(leased.lease);
      this.#leasedBytes += leased.body.byteLength;
      return createJob(leased, leased, () => {
        this.#leases.delete(leased.lease);
        this.#leasedBytes -= leased.body.byteLength;
        this.inHand.done();
        this.lookAgain();
      });
    });
  }

  #keepRenewing(): NodeJS.Timeout {
    let isRenewing = false;
    return setInterval(async () => {
      if (isRenewing || this.#leases.size === 0) return;
      isRenewing = true;
      // The jobs themselves notice an outage.
      await this.#parts.queue.renew(this.#parts.name, [...this.#leases], LEASE_MS).catch(() => {});
      isRenewing = false;
    }, LEASE_MS / 4);
  }
}

function crashed(): Error {
  return new Error(`The process died ${INTERRUPTIONS_TO_PARK - 1} times while this message was the only one running.`);
}
