import { randomBytes } from 'node:crypto';
import { backoffMs, pause } from '../../core/backoff.js';
import { ChurnMap } from '../../core/churn-map.js';
import type { Digest } from '../../core/digest.js';
import { hasCode, OncewardError } from '../../core/errors.js';
import {
  isHolders,
  type RunFinding,
  type RunFinish,
  type RunReply,
  type Runs,
  type RunUpdate,
  type RunWrite,
  type RunWritten,
} from '../../core/runs.js';
import { toText } from './progress.js';
import type { Asker } from './site.js';

const RENEWALS_PER_LEASE = 4;
const FIRST_RETRY_MS = 10;
const LONGEST_RETRY_MS = 500;

const PROCESS = randomBytes(9).toString('base64url');
let stamps = 0;

export const newStamp = (): string => PROCESS + (stamps++).toString(36);

/** The leases that one operation holds in this process. One timer renews them all, so a quick call never pays. */
export class Leases {
  readonly runs: Runs;
  readonly operation: number;
  readonly lengthMs: number;
  /** Once it has aborted, a write that fails is given up. */
  readonly stopping: AbortSignal;
  readonly #held = new ChurnMap<Lease, true>();
  #timer: NodeJS.Timeout | undefined;

  constructor(runs: Runs, operation: number, lengthMs: number, stopping: AbortSignal) {
    this.runs = runs;
    this.operation = operation;
    this.lengthMs = lengthMs;
    this.stopping = stopping;
  }

  keep(lease: Lease): void {
    this.#held.set(lease, true);
    this.#timer ??= setInterval(() => this.#renew(), this.lengthMs / RENEWALS_PER_LEASE).unref();
  }

  drop(lease: Lease): void {
    this.#held.delete(lease);
  }

  #renew(): void {
    if (this.#held.size === 0) {
      clearInterval(this.#timer);
      this.#timer = undefined;
    }
    const worthRenewingMs = this.lengthMs * (1 - 0.5 / RENEWALS_PER_LEASE);
    for (const [lease] of this.#held.entries()) if (lease.leftMs < worthRenewingMs) void lease.renew();
  }
}

/** One holder's claim on a run, and its writes to it. */
export class Lease {
  readonly id: Digest;
  stamp = '';
  fence = 0;
  /** The store's clock at the last write. */
  storeTime = 0;
  /** Others may have seen it lapse, and have parked their copies. */
  hasLapsed = false;
  hasEndedRun = false;
  /** On our own clock: the run was still there after this. */
  confirmedAt = 0;
  /** Told when the store shows that the lease has gone before its time. */
  onLost: (() => void) | undefined;
  readonly #leases: Leases;
  readonly #asker: Pick<Asker, 'storeFails'>;
  /** On our own clock, counted from before the request, so that it never lasts longer here than in the store. */
  #endsAt = 0;
  #restMs: number | null = null;
  #isRenewing = false;

  constructor(leases: Leases, id: Digest, asker: Pick<Asker, 'storeFails'>) {
    this.#leases = leases;
    this.id = id;
    this.#asker = asker;
  }

  get leftMs(): number {
    return this.#endsAt - performance.now();
  }

  renewal(): RunUpdate {
    const { id, stamp } = this;
    const { operation, lengthMs: leaseMs } = this.#leases;
    const same = { expected: stamp, lapsedAt: null, stamp, progress: null };
    return { kind: 'update', id, operation, ...same, leaseMs, restMs: this.#restMs };
  }

  /** It goes on after the lease has lapsed: the call may still be running, and nobody need have taken over. */
  async renew(): Promise<void> {
    if (this.#isRenewing) return;
    this.#isRenewing = true;
    const renewal = this.renewal();
    const reply = await this.#leases.runs.request(renewal).catch(() => undefined);
    this.#isRenewing = false;
    if (!reply || renewal.stamp !== this.stamp) return;
    if (reply.kind === 'written') this.#extend(reply.sentAt, this.#leases.lengthMs);
    else if (reply.kind !== 'run' || reply.stamp !== this.stamp) {
      this.#endsAt = 0;
      this.onLost?.();
    }
  }

  /**
   * Resolves with nothing if it was written, and else with what the key has instead. What a holder knows exists
   * nowhere else, so it tries for as long as the store fails. `unsure` is an earlier write that may have gone through.
   */
  write(change: RunWrite, unsure: RunWrite = change): Promise<RunFinding | undefined> {
    const startedAt = performance.now();
    const answer = this.#leases.runs.request(change);
    const persist = (): Promise<RunFinding | undefined> => this.#persist(change, unsure, answer, startedAt);
    return answer.then((reply) => (reply.kind === 'written' ? void this.wrote(change, reply) : persist()), persist);
  }

  async #persist(
    change: RunWrite,
    unsure: RunWrite,
    first: Promise<RunReply>,
    startedAt: number,
  ): Promise<RunFinding | undefined> {
    const { runs, stopping } = this.#leases;
    const isClaim = !isHolders(change);
    for (let tries = 1; ; tries++) {
      try {
        const reply = await (tries === 1 ? first : runs.request(change));
        if (reply.kind === 'written') return void this.wrote(change, reply);
        // What keeps a repeated opening out may be its own first try, still committing.
        const isLocked = isClaim
          ? change.kind === 'open' && tries > 1 && reply.kind === 'nothing'
          : reply.kind === 'run' && reply.stamp === this.stamp;
        if (!isLocked) return this.#isResultOf(unsure, reply) ? await this.#adopt(unsure) : reply;
        throw new OncewardError('BUSY', 'A transaction that has not ended yet has this run locked.');
      } catch (error) {
        const isUnclaimed = isClaim && tries === 1 && !hasCode(error, 'COMMIT_UNKNOWN');
        if (stopping.aborted || isUnclaimed || hasCode(error, 'LIMIT_EXCEEDED')) throw error;
        this.#asker.storeFails(error, performance.now() - startedAt);
      }
      await pause(backoffMs(tries, FIRST_RETRY_MS, LONGEST_RETRY_MS), stopping);
    }
  }

  /** Also for a write that went with a transaction's commit. That has no reply, and leaves the fence as it is. */
  wrote(change: RunWrite, reply: Pick<RunWritten, 'sentAt'> & Partial<RunWritten>): void {
    this.fence = reply.fence ?? this.fence;
    this.storeTime = reply.now ?? this.storeTime;
    if (change.kind === 'open' || change.kind === 'update') {
      this.#extend(reply.sentAt, change.leaseMs ?? 0);
      this.stamp = change.stamp;
      this.#restMs = change.restMs;
      if (change.leaseMs) this.#leases.keep(this);
      else this.end();
    } else {
      this.#extend(reply.sentAt, 0);
      this.hasEndedRun = true;
    }
  }

  has(change: RunUpdate | RunFinish): boolean {
    return change.kind === 'finish' ? this.hasEndedRun : this.stamp === change.stamp;
  }

  end(): void {
    this.#leases.drop(this);
  }

  #extend(sentAt: number, leaseMs: number): void {
    this.hasLapsed ||= this.stamp !== '' && this.leftMs <= 0;
    this.confirmedAt = Math.max(this.confirmedAt, sentAt);
    this.#endsAt = sentAt + leaseMs;
  }

  /**
   * The client may have sent the write twice, or we have. While our lease lasts, nobody else ends the run,
   * unless the store's clock has jumped.
   */
  #isResultOf(change: RunWrite, found: RunFinding): boolean {
    if (change.kind === 'finish')
      return found.kind === 'record' && this.leftMs > 0 && toText(found.result) === toText(change.result);
    if (change.kind === 'free') return found.kind === 'nothing';
    return found.kind === 'run' && found.stamp === change.stamp;
  }

  /** When it was written is not known, so a lease that came with it is renewed before anything rests on it. */
  async #adopt(change: RunWrite): Promise<RunFinding | undefined> {
    this.wrote(change, { sentAt: -Infinity });
    return 'leaseMs' in change && change.leaseMs ? this.write(this.renewal()) : undefined;
  }
}
