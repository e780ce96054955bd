import { backoffMs, pause } from '../../core/backoff.js';
import type { Digest } from '../../core/digest.js';
import { hasCode } from '../../core/errors.js';
import { differ } from '../../core/guard.js';
import { wakeParked } from '../../core/parking.js';
import type { RunFinding, RunWrite } from '../../core/runs.js';
import type { Verdict } from '../call.js';
import type { Identified } from '../identify.js';
import { Holder, type News } from './holder.js';
import { Lease, newStamp } from './lease.js';
import { isHeld, mismatchOf, nextAction, withNextNoted } from './plan.js';
import { goesOnAlone, hasFinished, type Progress, readProgress, restAfterDeath, toStored, toText } from './progress.js';
import { type Asker, look, type Site, unknownVerdict } from './site.js';

const FIRST_LOOK_MS = 4;
const LONGEST_LOOK_MS = 250;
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
    try {
      let next: RunFinding | Verdict = first;
      while ('kind' in next) next = await this.#meet(next);
      return next;
    } catch (error) {
      const isStoreFault = hasCode(
        error,
        'STORE_UNAVAILABLE',
        'COMMIT_UNKNOWN',
        'NOT_DURABLE',
        'SCHEMA_MISSING',
        'SCHEMA_TOO_NEW',
      );
      return { status: 'failed', error, isStoreFault };
    }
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
    const subject = this.#subject;
    const progress = isReopened ? former.progress : subject && this.#newProgress(subject);
    if (!progress) return { status: 'skipped' };
    return this.#hold(progress, {
      ...this.#site.blanks.opening,
      id: this.#id,
      stamp: newStamp(),
      progress: JSON.stringify(withNextNoted(plan, progress, undefined)),
      restMs: restAfterDeath(progress),
    });
  }

  #newProgress({ key, fingerprint, input }: Identified): Progress {
    const { plan, inputFormat, blanks } = this.#site;
    const keepsInput = plan.isSaga || plan.steps.length > 1;
    const stored = keepsInput ? toText(inputFormat.write({ value: input }).stored) : undefined;
    return { ...blanks.progress, key, fingerprint, input: stored };
  }

  async #meetRun(run: FoundRun, progress: Progress): Promise<RunFinding | Verdict> {
    const { plan } = this.#site;
    const { doubt } = progress;
    const news = this.#news?.action.name;
    if (news && (hasFinished(progress, news) || (doubt && doubt.action !== news))) this.#news = undefined;
    const lapsedForMs = run.now - run.leasedUntil;
    if (lapsedForMs < 0) return this.#lookAgain();
    if (this.#news) return this.#takeOver(run, progress);
    if (!this.#subject && (run.dueAt ?? Infinity) > run.now) return BUSY;

    const action = doubt && !mismatchOf(plan, progress) ? nextAction(plan, progress) : undefined;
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
    const progress = { ...found, trouble };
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
    try {
      const found = await lease.write(claim);
      if (found) return found;
      const { scope } = this.#subject ?? this.#site.plan.spec;
      const holder = new Holder(this.#site, this.#asker, lease, progress, input, scope);
      let ending = this.#news && (await holder.keep(this.#news));
      while (!ending) ending = await holder.step();
      if (ending.status === 'overtaken') {
        [this.#former, this.#news, this.#giveUpAt] = [holder, ending.news, undefined];
        return ending.found;
      }
      const mayBeAwaited = claim.kind !== 'open' || lease.hasLapsed || this.#asker.isAnswered;
      if (lease.hasEndedRun && mayBeAwaited) await this.#wakeParked();
      return ending;
    } finally {
      lease.end();
    }
  }

  /** The stored one where there is one, so that every step sees the same, in whichever process it runs. */
  #inputOf({ input }: Progress): unknown {
    if (input !== undefined) return (this.#site.inputFormat.read(toStored(input)) as { value: unknown }).value;
    return this.#subject?.input;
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
