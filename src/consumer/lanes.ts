import { backoffMs, pause } from '../core/backoff.js';
import { ChurnMap } from '../core/churn-map.js';
import type { Digest } from '../core/digest.js';
import { hasCode } from '../core/errors.js';
import type { Outage } from '../core/outage.js';
import type { Chain, Unknown, Verdict } from '../operations/call.js';
import { conflictError, unknownError } from '../operations/outcomes.js';
import type { Job, Obstacle, Task } from './job.js';
import type { Parker, Procession } from './parker.js';
import type { Solitude } from './solitude.js';
import type { Turns } from './turns.js';

/** A message that loses its connection more often than this, with the store up in between, is itself the cause. */
const UNCOUNTED_DISCONNECTIONS = 3;

const FIRST_UNPARKED_WAIT_MS = 100;
const LONGEST_UNPARKED_WAIT_MS = 10_000;

const HELD: Obstacle = { reason: 'held' };

/** What keeps a lane's remaining jobs from going on at once. */
type Setback = { kind: 'outage'; error: unknown } | { kind: 'busy' } | { kind: 'unparked'; waitMs: number } | undefined;

/** One pass over the front of a lane. */
interface Round extends Procession {
  /** The jobs that leave the lane. */
  readonly settled: Set<Job>;
  readonly writes: Promise<void>[];
  setback: Setback;
}

export interface LanesParts {
  readonly parker: Parker;
  readonly turns: Turns;
  readonly outage: Outage;
  readonly solitude: Solitude;
  readonly stopping: AbortSignal;
}

/** Runs each lane's jobs in order, and turns each verdict into an acknowledgement or a parking. */
export class Lanes {
  readonly #parker: Parker;
  readonly #turns: Turns;
  readonly #outage: Outage;
  readonly #solitude: Solitude;
  readonly #stopping: AbortSignal;
  readonly #queues = new ChurnMap<Digest, Job[]>();
  readonly #chains = new ChurnMap<Chain, true>();
  #isAbandoned = false;

  constructor({ parker, turns, outage, solitude, stopping }: LanesParts) {
    this.#turns = turns;
    this.#parker = parker;
    this.#outage = outage;
    this.#solitude = solitude;
    this.#stopping = stopping;
  }

  add(job: Job): void {
    const lane = job.task?.lane;
    const waiting = lane && this.#queues.get(lane);
    if (waiting) {
      waiting.push(job);
      return;
    }
    const queue = [job];
    if (lane) this.#queues.set(lane, queue);
    void this.#drain(queue, lane, false);
  }

  /** For a caller that holds the solitude. If one round is not enough, the waiting is done without it. */
  async runAlone(job: Job): Promise<void> {
    const queue = [job];
    const setback = await this.#round(queue, true);
    void this.#drain(queue, undefined, true, setback);
  }

  /** Nothing more starts, in any lane: what is let go of will come again, and must not have been overtaken. */
  abandon(): void {
    this.#isAbandoned = true;
    for (const [chain] of this.#chains.entries()) chain.isBroken = true;
  }

  async #drain(queue: Job[], lane: Digest | undefined, isAlone: boolean, firstSetback?: Setback): Promise<void> {
    // Deliveries come in bursts, and those of one lane can share a group.
    await undefined;
    let setback = firstSetback;
    let busyRounds = 0;
    while (queue.length > 0) {
      if (setback?.kind === 'outage') await this.#outage.sitOut(setback.error);
      if (setback?.kind === 'busy') await pause(backoffMs(++busyRounds, 20, 1000), this.#stopping);
      if (setback?.kind === 'unparked') {
        await pause(setback.waitMs, this.#stopping);
        // Those from the store came before it, and may be what holds it back.
        queue.sort((a, b) => Number(!a.leased) - Number(!b.leased));
      }
      if (setback && this.#stopping.aborted) this.abandon();
      while (this.#outage.ending ?? this.#solitude.ending) await (this.#outage.ending ?? this.#solitude.ending);
      if (this.#isAbandoned) break;
      setback = await (isAlone ? this.#solitude.alone(() => this.#round(queue, true)) : this.#round(queue, false));
    }
    if (lane) this.#queues.delete(lane);
    for (const job of queue) job.release(false);
  }

  async #round(queue: Job[], isAlone: boolean): Promise<Setback> {
    const round: Round = { settled: new Set(), writes: [], setback: undefined, failure: undefined };
    if (!isAlone) this.#solitude.company.add();
    await this.#play(queue, round);
    if (!isAlone) this.#solitude.company.done();
    if (round.writes.length > 0) await Promise.all(round.writes);
    removeAll(queue, round.settled);
    return round.setback;
  }

  /** Submits the leading jobs that are for one operation, or parks the leading jobs that cannot run. */
  async #play(queue: Job[], round: Round): Promise<void> {
    const runnable = (job: Job | undefined) => (job?.obstacle ? undefined : job?.task?.operation);
    const operation = runnable(queue[0]);
    const end = queue.findIndex((job) => runnable(job) !== operation);
    const jobs = queue.slice(0, end < 0 ? undefined : end);
    if (!operation) {
      for (const job of jobs) this.#park(job, job.obstacle as Obstacle, round);
      return;
    }

    const chain: Chain = { isBroken: false };
    this.#chains.set(chain, true);
    const verdicts = jobs.map(({ task, leased, message, trace }) => {
      const { subject, lane } = task as Task;
      // The store hands out the messages of a lane in their turn, so those are not asked about again.
      return operation.deliver(
        subject,
        {
          chain,
          lane: leased?.lane ? undefined : lane,
          sentAt: leased ? leased.sentAt : message.envelope.timestamp?.getTime(),
        },
        trace,
      );
    });
    let blocker: Blocker | undefined;
    for (const [index, job] of jobs.entries()) {
      const verdict = await (verdicts[index] as Promise<Verdict>);
      if (verdict.status !== 'skipped') blocker = this.#settle(job, verdict, round) ?? blocker;
    }
    this.#chains.delete(chain);
    if (blocker) this.#holdBehind(blocker, queue, round);
  }

  /** Returns a blocker if the job now stands in the way of its lane. */
  #settle(job: Job, verdict: Exclude<Verdict, { status: 'skipped' }>, round: Round): Blocker | undefined {
    const { operation, subject } = job.task as Task;
    switch (verdict.status) {
      case 'ran':
      case 'found':
      case 'stale':
        if (subject.gate) this.#turns.touch(subject.gate.id, false);
        if (job.leased) this.#after(this.#parker.write({ kind: 'remove', lease: job.leased.lease }), job, round);
        else if (verdict.headsLane) this.#after(this.#parker.write({ kind: 'wake', record: subject.id }), job, round);
        else finish(job, round);
        return undefined;
      case 'conflict':
      case 'too-old':
        // For good: later messages go on, so it must not run after them should its parking fail.
        job.obstacle = {
          reason: verdict.status,
          error: verdict.status === 'conflict' ? conflictError(operation.spec) : undefined,
        };
        this.#park(job, job.obstacle, round);
        return undefined;
      case 'early': {
        const parking = this.#parker.park(job, { reason: 'early' }, round);
        this.#after(
          parking.then(() => subject.gate && this.#turns.touch(subject.gate.id, true)),
          job,
          round,
        );
        return undefined;
      }
      case 'busy':
        round.setback ??= { kind: 'busy' };
        return undefined;
      case 'held':
        this.#park(job, HELD, round);
        return { job, head: verdict.head };
      case 'unknown':
        this.#after(this.#parkUnknown(job, verdict, round), job, round);
        return { job, head: subject.id };
      case 'failed': {
        const wasCutOff = hasCode(verdict.error, 'CONNECTION_LOST', 'COMMIT_UNKNOWN');
        if (verdict.isStoreFault || (wasCutOff && job.disconnections++ < UNCOUNTED_DISCONNECTIONS)) {
          round.setback = { kind: 'outage', error: verdict.error };
          return undefined;
        }
        this.#park(job, { reason: 'failed', error: verdict.error }, round);
        return { job, head: subject.id };
      }
    }
  }

  /**
   * Parks what follows the blocker without a claim for each. A new copy of the lane's first message is left to
   * run, as that may mend the lane, and so are the deliveries after it, which its claim keeps in order.
   */
  #holdBehind({ job: blocked, head }: Blocker, queue: readonly Job[], round: Round): void {
    let isCopyAhead = false;
    for (const job of queue.slice(queue.indexOf(blocked) + 1)) {
      if (job.leased) {
        if (job.leased.lease.owner !== blocked.leased?.lease.owner) continue;
        // For good: no claim would stop it, should this write fail and the job get another round.
        job.obstacle ??= HELD;
        this.#park(job, job.obstacle, round);
      } else {
        isCopyAhead ||= job.task?.subject.id === head;
        if (!isCopyAhead) this.#park(job, job.obstacle ?? HELD, round);
      }
    }
  }

  /** Whoever settles the key wakes the messages that are parked by then. This one may have been too late for that. */
  async #parkUnknown(job: Job, verdict: Unknown, round: Round): Promise<void> {
    const { operation, subject } = job.task as Task;
    const settlesInMs = verdict.held ? undefined : verdict.settlesInMs;
    await this.#parker.park(
      job,
      { reason: 'unknown', error: unknownError(operation.spec, verdict), settlesInMs },
      round,
    );
    if (!(await verdict.stillHolds())) await this.#parker.write({ kind: 'wake', record: subject.id });
  }

  #park(job: Job, obstacle: Obstacle, round: Round): void {
    this.#after(this.#parker.park(job, obstacle, round), job, round);
  }

  /** If the write fails, the job stays in its lane and runs again, so no attempt is counted during an outage. */
  #after(write: Promise<unknown>, job: Job, round: Round): void {
    round.writes.push(
      write.then(
        () => finish(job, round),
        (error: unknown) => {
          if (hasCode(error, 'LIMIT_EXCEEDED')) this.#keepUnparked(job, error, round);
          else round.setback = { kind: 'outage', error };
        },
      ),
    );
  }

  /** What is too large to park waits here, unacknowledged, and holds its lane back only if it would in the store. */
  #keepUnparked(job: Job, refusal: unknown, round: Round): void {
    const waitMs = backoffMs(++job.refusals, FIRST_UNPARKED_WAIT_MS, LONGEST_UNPARKED_WAIT_MS);
    if (round.failure === refusal) {
      round.setback ??= { kind: 'unparked', waitMs };
      return;
    }
    round.settled.add(job);
    void pause(waitMs, this.#stopping).then(() => (this.#stopping.aborted ? job.release(false) : this.add(job)));
  }
}

interface Blocker {
  readonly job: Job;
  /** The record id of the message that is now first in the lane. */
  readonly head: Digest;
}

function finish(job: Job, round: Round): void {
  round.settled.add(job);
  job.release(true);
}

function removeAll(queue: Job[], settled: ReadonlySet<Job>): void {
  let kept = 0;
  for (const job of queue) if (!settled.has(job)) queue[kept++] = job;
  queue.length = kept;
}
