import { backoffMs, pause } from '../../core/backoff.js';
import type { Digest } from '../../core/digest.js';
import { type ErrorCode, hasCode, OncewardError } from '../../core/errors.js';
import { differ } from '../../core/guard.js';
import { wakeParked } from '../../core/parking.js';
import type { RunFinding, RunWrite } from '../../core/runs.js';
import { isRejection } from '../../core/values.js';
import type { Verdict } from '../call.js';
import type { Identified } from '../identify.js';
import { Holder, type News } from './holder.js';
import { Lease, newStamp } from './lease.js';
import { isHeld, keepsInput, mismatchOf, nextAction, withNextNoted } from './plan.js';
import {
  goesOnAlone,
  hasFinished,
  idempotencyKeyOf,
  type Progress,
  readProgress,
  readValue,
  restAfterDeath,
  toText,
} from './progress.js';
import { type Asker, look, type Site, unknownVerdict } from './site.js';

const FIRST_LOOK_MS = 4;
const LONGEST_LOOK_MS = 250;
const STORE_FAULTS: ErrorCode[] = [
  'STORE_UNAVAILABLE',
  'COMMIT_UNKNOWN',
  'NOT_DURABLE',
  'SCHEMA_MISSING',
  'SCHEMA_TOO_NEW',
];
const BUSY: Verdict = { status: 'busy' };

type FoundRun = RunFinding & { kind: 'run' };

/** Gets a key's verdict: from its record, by waiting for its holder, or by becoming that. */
export class Claimant {
  readonly #site: Site;
  readonly #asker: Asker;
  readonly #id: Digest;
  /** Missing when an abandoned run is taken up. */
  readonly #subject: Identified | undefined;
  /** What it held before it was overtaken. */
  #former: Holder | undefined;
  #news: News | undefined;
  #giveUpAt: number | undefined;
  #looks = 0;

  constructor(site: Site, asker: Asker, id: Digest, subject: Identified | undefined) {
    this.#site = site;
    this.#asker = asker;
    this.#id = id;
    this.#subject = subject;
  }

  /** `first` is what the key was seen to have, or is taken to. Never rejects. */
  async pursue(first: RunFinding): Promise<Verdict> {
    let next: RunFinding | Verdict = first;
    try {
      while ('kind' in next) next = await this.#meet(next);
    } catch (error) {
      next = { status: 'failed', error, isStoreFault: hasCode(error, ...STORE_FAULTS) };
    }
    const isAccountedFor = next.status === 'found' && !isRejection(next.stored);
    if (this.#news && !isAccountedFor) this.#reportOrphan(this.#news);
    return next;
  }

  #reportOrphan({ action, report }: News): void {
    const { progress } = this.#former as Holder;
    if ('error' in report) return;
    const event = { operation: progress.operation, key: progress.key, step: action.name };
    this.#site.reporter.orphaned(event, idempotencyKeyOf(this.#id, progress, action.name));
  }

  #meet(found: RunFinding): Promise<RunFinding | Verdict> | Verdict {
    if (found.kind === 'nothing') return this.#open();
    const progress = found.kind === 'run' ? readProgress(found) : undefined;
    const fingerprint = found.kind === 'record' ? found.fingerprint : (progress?.fingerprint ?? null);
    if (this.#subject && differ(this.#subject.fingerprint, fingerprint)) return { status: 'conflict' };
    if (found.kind === 'record') return { status: 'found', stored: found.result, headsLane: false };
    return this.#meetRun(found, progress as Progress);
  }

  #open(): Promise<RunFinding | Verdict> | Verdict {
    const { plan } = this.#site;
    const former = this.#former;
    // A run that a holder finds gone was freed by an operator, or lost by the store. It knows better than either.
    const isReopened = former && (this.#news || goesOnAlone(former.progress));
    if (isReopened && performance.now() - former.lease.confirmedAt > (former.progress.keepMs ?? Infinity)) {
      throw new OncewardError(
        'LEASE_LOST',
        'This holder was away for longer than `keep`, so its run may have ended and been forgotten.',
      );
    }
    const subject = this.#subject;
    const progress = isReopened ? former.progress : subject && this.#newProgress(subject);
    if (!progress) return { status: 'skipped' };
    return this.#hold(progress, {
      ...this.#site.blanks.opening,
      id: this.#id,
      fingerprint: progress.fingerprint,
      stamp: newStamp(),
      progress: JSON.stringify(withNextNoted(plan, progress, undefined)),
      restMs: restAfterDeath(progress),
    });
  }

  #newProgress({ key, fingerprint }: Identified): Progress {
    return { ...this.#site.blanks.progress, key, fingerprint, input: this.#storedInput() };
  }

  #storedInput(): Progress['input'] {
    const { plan, inputFormat } = this.#site;
    return keepsInput(plan) && this.#subject
      ? toText(inputFormat.write({ value: this.#subject.input }).stored)
      : undefined;
  }

  async #meetRun(run: FoundRun, progress: Progress): Promise<RunFinding | Verdict> {
    const { plan } = this.#site;
    const { doubt } = progress;
    const news = this.#news;
    // A late failure only matters where it would be the one doubt.
    const isOutdated = news && 'error' in news.report && doubt && doubt.action !== news.action.name;
    if (isOutdated || (news && hasFinished(progress, news.action.name))) this.#news = undefined;
    const lapsedForMs = run.now - run.leasedUntil;
    if (lapsedForMs < 0) return this.#lookAgain();
    // Nothing is written, so that a process with the right definition finds the run as it was.
    const mismatch = mismatchOf(plan, progress);
    if (mismatch) throw mismatch;
    if (this.#news) return this.#takeOver(run, progress);
    if (!this.#subject && (run.dueAt ?? Infinity) > run.now) return BUSY;

    const action = doubt && nextAction(plan, progress);
    if (action?.kind !== 'external') return this.#takeOver(run, progress);
    const held = isHeld(action, run.now - (doubt?.since ?? 0));
    const settlesInMs = action.settleMs - lapsedForMs;
    if (!held && settlesInMs <= 0) return this.#takeOver(run, progress);
    if (!held && settlesInMs < this.#patienceMs()) return this.#lookAgain();

    if (run.dueAt !== null) await this.#postpone(run, held ? null : action.settleMs);
    const cause = progress.trouble?.error && Object.assign(new Error(), progress.trouble.error);
    if (held)
      this.#site.reporter.unknown({
        operation: plan.spec.name,
        key: progress.key,
        step: action.name,
        held,
        error: cause,
      });
    return unknownVerdict(this.#site, run, { held, settlesInMs: Math.max(0, settlesInMs), cause });
  }

  /** The stamp stays, so that a holder that is merely slow can still come back. */
  async #postpone({ id, stamp, leasedUntil: lapsedAt }: FoundRun, restMs: number | null): Promise<void> {
    const { store, plan } = this.#site;
    const same = { expected: stamp, stamp, progress: null, leaseMs: null };
    await store.runs.request({ kind: 'update', id, operation: plan.spec.id, lapsedAt, ...same, restMs });
  }

  async #takeOver({ id, stamp, leasedUntil, now }: FoundRun, found: Progress): Promise<RunFinding | Verdict> {
    const { plan } = this.#site;
    const trouble = { failures: 0, ...found.trouble, takeovers: (found.trouble?.takeovers ?? 0) + 1 };
    // A deploy may have added the `record` that needs the input.
    const progress = { ...found, trouble, input: found.input === undefined ? this.#storedInput() : found.input };
    const next = await this.#hold(progress, {
      kind: 'update',
      id,
      operation: plan.spec.id,
      expected: stamp,
      lapsedAt: leasedUntil,
      stamp: newStamp(),
      progress: JSON.stringify(withNextNoted(plan, progress, now)),
      leaseMs: plan.leaseMs,
      restMs: restAfterDeath(progress),
    });
    // Refused though nothing has changed: its holder is in a step's transaction.
    return 'kind' in next && next.kind === 'run' && next.stamp === stamp ? this.#lookAgain() : next;
  }

  async #hold(progress: Progress, claim: RunWrite): Promise<RunFinding | Verdict> {
    const lease = new Lease(this.#site.leases, this.#id, this.#asker);
    const input = this.#inputOf(progress);
    let holder: Holder | undefined;
    try {
      const found = await lease.write(claim);
      // Refused though the key has nothing: a transaction has claimed it.
      if (found) return found.kind === 'nothing' && claim.kind === 'open' ? this.#lookAgain() : found;
      const { scope } = this.#subject ?? this.#site.plan.spec;
      holder = new Holder(this.#site, this.#asker, lease, progress, input, scope);
      const news = this.#news;
      this.#news = undefined;
      let ending = news && (await holder.keep(news));
      while (!ending) ending = await holder.step();
      if (ending.status === 'overtaken') {
        [this.#former, this.#news, this.#giveUpAt] = [holder, ending.news, undefined];
        return ending.found;
      }
      const mayBeAwaited = claim.kind !== 'open' || lease.hasLapsed || this.#asker.isAnswered;
      if (lease.hasEndedRun && mayBeAwaited) await this.#wakeParked();
      return ending;
    } catch (error) {
      if (holder) [this.#former, this.#news] = [holder, holder.unwritten];
      throw error;
    } finally {
      lease.end();
    }
  }

  /** The stored one where there is one, so that every step sees the same, in whichever process it runs. */
  #inputOf({ input }: Progress): unknown {
    return input === undefined ? this.#subject?.input : readValue(this.#site.inputFormat, input);
  }

  /** A message that misses this stays parked, where an operator sees it. */
  async #wakeParked(): Promise<void> {
    const { store, plan } = this.#site;
    await wakeParked(store.parking.queue, plan.spec.application, this.#id).catch(() => {});
  }

  #patienceMs(): number {
    this.#giveUpAt ??= performance.now() + this.#asker.waitMs;
    return this.#giveUpAt - performance.now();
  }

  /** With news it goes on looking after its caller has been answered, since the successor may fail. */
  async #lookAgain(): Promise<RunFinding | Verdict> {
    const { stopping } = this.#site;
    const patienceMs = this.#patienceMs();
    if (stopping.aborted || (patienceMs <= 0 && !this.#news)) return BUSY;
    if (patienceMs <= 0) this.#asker.answer(BUSY);
    const delayMs = backoffMs(++this.#looks, FIRST_LOOK_MS, LONGEST_LOOK_MS);
    await pause(patienceMs > 0 ? Math.min(delayMs, patienceMs) : delayMs, stopping);
    return look(this.#site, this.#id);
  }
}
