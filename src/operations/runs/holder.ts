import type { AsyncResource } from 'node:async_hooks';
import { setTimeout } from 'node:timers/promises';
import { hasCode, NoEffect, OncewardError, summarize } from '../../core/errors.js';
import type { RunFinding, RunFinish, RunUpdate } from '../../core/runs.js';
import { isRejection, type StoredResult, type Written } from '../../core/values.js';
import type { Verdict } from '../call.js';
import { callOut, type Errand, type Report } from './call-out.js';
import { type Lease, newStamp } from './lease.js';
import {
  type Action,
  type AtomicAction,
  type ExternalAction,
  isHeld,
  nextAction,
  type Plan,
  type Values,
  valuesOf,
  withNextNoted,
} from './plan.js';
import {
  goesOnAlone,
  type Progress,
  restAfterDeath,
  retryDelayMs,
  toStored,
  withFinished,
  withRejection,
} from './progress.js';
import { type Asker, type Site, unfinished, unknownVerdict } from './site.js';
import { transactStep } from './step-transaction.js';

const MOST_CONFIRMATIONS = 3;

/** What a holder alone knows: that a call went through, or may have. */
export interface News {
  readonly action: Action;
  readonly report: Report;
}

/** The run is no longer this holder's. */
export interface Overtaken {
  readonly status: 'overtaken';
  readonly found: RunFinding;
  readonly news: News | undefined;
}

/** Nothing means that there is more to do. */
type Ending = Verdict | Overtaken | undefined;

/** Carries out a run's actions for as long as it has the lease. */
export class Holder implements Errand {
  readonly plan: Plan;
  readonly lease: Lease;
  readonly input: unknown;
  readonly scope: AsyncResource;
  /** Its `doubt` is an earlier attempt's. That about the call which comes next is only in the store. */
  progress: Progress;
  /** A success that is on its way to the store. */
  unwritten: News | undefined;
  readonly #site: Site;
  readonly #asker: Asker;
  /** No later than the store was told of that call. */
  #notedAt: number;
  /** The last value, which spares an external call reading it again. */
  #latest: Written | undefined;
  #failingSince: number | undefined;
  #confirmations = 0;

  constructor(site: Site, asker: Asker, lease: Lease, progress: Progress, input: unknown, scope: AsyncResource) {
    this.plan = site.plan;
    this.lease = lease;
    this.input = input;
    this.scope = scope;
    this.progress = progress;
    this.#site = site;
    this.#asker = asker;
    this.#notedAt = lease.storeTime;
  }

  step(): Promise<Ending> {
    const { plan, progress } = this;
    const action = nextAction(plan, progress);
    let values: Values | undefined;
    try {
      if (plan.isSaga || action?.kind === 'atomic') values = valuesOf(plan, progress);
    } catch (error) {
      return this.#stall(action, error, false);
    }
    if (!action) return this.#save(progress);
    if (action.kind === 'atomic') return this.#transact(action);
    // After a pause, such as a freeze, somebody may have been told that no call was made.
    const isSure = this.lease.leftMs > (this.#confirmations > 0 ? 0 : plan.leaseMs / 2);
    return isSure ? this.#call(action, values) : this.#confirm(action);
  }

  async #confirm(action: Action): Promise<Ending> {
    if (++this.#confirmations > MOST_CONFIRMATIONS) {
      const slow = new OncewardError(
        'LEASE_LOST',
        'The store takes longer to answer than a lease lasts. Raise `lease`.',
      );
      this.#confirmations = 0;
      return this.#stall(action, slow, false);
    }
    const found = await this.lease.write(this.lease.renewal());
    return found && this.#overtaken(found);
  }

  #call(action: ExternalAction, values: Values | undefined): Promise<Ending> {
    this.#confirmations = 0;
    const { progress } = this;
    if (progress.doubt && this.#isHeld(action)) return this.#stall(action, new Error('retryWithin has passed'), false);
    // The claim came too late for its caller, who has been told of a failure.
    if (this.#asker.isAnswered && !goesOnAlone(progress)) return this.#stall(action, new NoEffect(), false);
    return callOut(this, action, values, this.#asker, (cause) => this.#unknown(action, cause)).then((report) =>
      report === 'not done' ? this.#save({ ...progress, doubt: undefined }) : this.keep({ action, report }),
    );
  }

  async #transact(action: AtomicAction): Promise<Ending> {
    const done = await transactStep(this.#site, this, action, (progress) => this.#changeFor(progress));
    if ('kind' in done) return this.#overtaken(done);
    return 'change' in done ? this.#saved(done.progress, done.change) : this.keep({ action, report: done });
  }

  /** Writes down what came of an action. */
  keep(news: News): Promise<Ending> {
    const { action, report } = news;
    if ('error' in report) return this.#stall(action, report.error, report.leavesDoubt);
    let written: Written;
    try {
      written = action.format.write(report);
    } catch (error) {
      // A result that cannot be stored is no reason to forget that a call was made.
      return this.#stall(action, error, action.kind === 'external');
    }
    if (report.rejection) return this.#save(withRejection(this.progress, written.stored));
    this.#latest = written;
    const { doubt } = this.progress;
    const progress = withFinished(this.progress, action.name, written.stored);
    if (!doubt || doubt.action === action.name) return this.#save(progress, news);
    // It is late, and the run has moved on to another call. That one's doubt stays, and takes its usual course.
    this.progress = { ...progress, doubt };
    return this.#stall(nextAction(this.plan, this.progress), new Error('Its holder has gone'), false, news);
  }

  #save(progress: Progress, news?: News): Promise<Ending> {
    const change = this.#changeFor(progress);
    this.unwritten = news;
    return this.lease.write(change).then(
      (found) => (found ? this.#overtaken(found, news) : this.#saved(progress, change)),
      (error: unknown) => {
        // Too much for the store, beside what the run has already: as for any result that cannot be stored.
        if (!news || !hasCode(error, 'LIMIT_EXCEEDED')) throw error;
        this.unwritten = undefined;
        return this.#stall(news.action, error, true);
      },
    );
  }

  #changeFor(progress: Progress): RunUpdate | RunFinish {
    const { plan } = this;
    const { id, stamp: expected, storeTime } = this.lease;
    this.#notedAt = storeTime;
    if (nextAction(plan, progress)) {
      return this.#update(withNextNoted(plan, progress, storeTime), plan.leaseMs, restAfterDeath(progress));
    }
    const { fingerprint, keepMs } = progress;
    const result = this.#resultOf(progress);
    return { ...this.#site.blanks.finish, id, expected, fingerprint, result, keepMs };
  }

  #update(progress: Progress, leaseMs: number, restMs: number | null): RunUpdate {
    return { ...this.lease.renewal(), stamp: newStamp(), progress: JSON.stringify(progress), leaseMs, restMs };
  }

  #resultOf(progress: Progress): StoredResult {
    if (progress.rejection !== undefined) return toStored(progress.rejection);
    if (this.plan.isSaga) return this.plan.spec.format.write({ value: valuesOf(this.plan, progress) }).stored;
    return this.#latest ? this.#latest.stored : toStored(progress.finished[0]?.[1] ?? null);
  }

  #saved(progress: Progress, change: RunUpdate | RunFinish): Ending {
    this.unwritten = undefined;
    if (!progress.trouble) this.#failingSince = undefined;
    this.progress = progress;
    if (change.kind === 'update') return undefined;
    const known = this.plan.isSaga || isRejection(change.result) ? undefined : this.#latest?.result;
    return { status: 'ran', result: known ?? this.plan.spec.format.read(change.result), headsLane: false };
  }

  /** Writes down a failure. A saga then tries again if that is soon enough for its caller; otherwise the lease ends. */
  async #stall(action: Action | undefined, error: unknown, leavesDoubt: boolean, late?: News): Promise<Ending> {
    const { plan, lease } = this;
    const news = leavesDoubt && action ? { action, report: { error, leavesDoubt } } : undefined;
    const doubt = this.progress.doubt ?? (news && { action: news.action.name, since: this.#notedAt });
    if (!doubt && !goesOnAlone(this.progress)) return this.#free(error);

    const failures = (this.progress.trouble?.failures ?? 0) + 1;
    const progress = { ...this.progress, doubt, trouble: { failures, action: action?.name, error: summarize(error) } };
    const doubted = doubt && action?.kind === 'external' ? action : undefined;
    const held = doubted !== undefined && this.#isHeld(doubted);
    const retryInMs = Math.max(doubted?.settleMs ?? 0, retryDelayMs(failures));
    const stays = plan.isSaga && action !== undefined && !held && this.#canWait(retryInMs);
    const found = await lease.write(
      stays
        ? this.#update(progress, plan.leaseMs, restAfterDeath(progress))
        : this.#update(progress, 0, held || !goesOnAlone(progress) ? null : retryInMs),
    );
    if (found) return this.#overtaken(found, news ?? late);

    const event = { ...this.#about(action), error };
    if (doubted) this.#site.reporter.unknown({ ...event, held });
    else this.#site.reporter.stalled({ ...event, failures, retryInMs });
    if (!stays) return doubted ? this.#unknown(doubted, error) : unfinished(this.plan, error);
    this.progress = progress;
    await setTimeout(retryInMs);
    return this.#save(progress);
  }

  #canWait(delayMs: number): boolean {
    this.#failingSince ??= performance.now();
    return !this.#site.stopping.aborted && performance.now() - this.#failingSince + delayMs < this.#asker.waitMs;
  }

  async #free(error: unknown): Promise<Ending> {
    const { id, stamp: expected } = this.lease;
    const found = await this.lease.write({ kind: 'free', id, operation: this.plan.spec.id, expected, lapsedAt: null });
    return found ? this.#overtaken(found) : { status: 'failed', error, isStoreFault: false };
  }

  #isHeld(action: ExternalAction): boolean {
    return isHeld(action, this.lease.storeTime - (this.progress.doubt?.since ?? this.#notedAt));
  }

  #unknown(action: ExternalAction, cause: unknown): Verdict {
    return unknownVerdict(this.#site, this.lease, { held: this.#isHeld(action), settlesInMs: action.settleMs, cause });
  }

  #overtaken(found: RunFinding, news?: News): Overtaken {
    this.#site.reporter.overtaken(this.#about(news?.action));
    return { status: 'overtaken', found, news };
  }

  #about(action: Action | undefined): { operation: string; key: readonly string[]; step: string | undefined } {
    return { operation: this.plan.spec.name, key: this.progress.key, step: action?.name };
  }
}
