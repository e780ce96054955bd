import { pause } from '../../core/backoff.js';
import { Batcher } from '../../core/batcher.js';
import type { Digest } from '../../core/digest.js';
import { OncewardError } from '../../core/errors.js';
import type { Reporter } from '../../core/reporter.js';
import type { RunFinding } from '../../core/runs.js';
import { type LeaseStore, requireTransactions } from '../../core/store.js';
import type { Tally } from '../../core/tally.js';
import { ResultFormat } from '../../core/values.js';
import { type DeliveryTerms, type Engine, isMoot, isTooOld, type Verdict } from '../call.js';
import type { Identified } from '../identify.js';
import { type QueuedCall, Waitlist } from '../waitlist.js';
import { Claimant } from './claimant.js';
import { Leases } from './lease.js';
import { keepsInput, type Plan } from './plan.js';
import { recover } from './recovery.js';
import { type Asker, blanksOf, look, type Site } from './site.js';
import { Turn } from './turn.js';

/** Most keys are new, so a direct call tries to open its run without looking first. */
const PRESUMED_NEW: RunFinding = { kind: 'nothing', horizon: 0 };
const NO_COPIES: readonly QueuedCall[] = [];
const MOST_LANES = 500;

export interface RunHost {
  readonly store: LeaseStore;
  readonly reporter: Reporter;
  /** Aborts when every caller has been answered. */
  readonly stopping: AbortSignal;
  /** Work that nobody waits for, and that must have ended before the store is let go of. */
  readonly background: Tally;
}

/** Takes the calls of an external operation or a saga to their runs, as their turns come. */
export class RunEngine implements Engine {
  readonly #site: Site;
  readonly #background: Tally;
  readonly #waitlist: Waitlist;
  readonly #laneHeads: Batcher<Digest, Digest | undefined>;
  /** Work that has outlasted its caller. A copy that went ahead of it could take its unwritten result for unknown. */
  readonly #lingering = new Map<Digest, Promise<unknown>>();

  constructor(plan: Plan, { store, reporter, stopping, background }: RunHost) {
    const { spec, leaseMs, steps } = plan;
    for (const action of steps.flatMap((step) => [step, step.undo])) {
      if (action?.kind === 'atomic') requireTransactions(store, `'${action.name}' of '${spec.name}'`);
    }
    const leases = new Leases(store.runs, spec.id, leaseMs, stopping);
    const inputFormat = new ResultFormat(spec.limits, undefined, 'The input');
    this.#site = { plan, store, blanks: blanksOf(plan), leases, inputFormat, reporter, stopping };
    this.#background = background;
    this.#waitlist = new Waitlist(spec.waitMs, () => this.#startReady());
    this.#laneHeads = new Batcher({
      send: (lanes) => store.parking.queue.heads(spec.application, lanes),
      lanes: 1,
      mostItems: MOST_LANES,
      unsent: (error) => error,
    });
    if (keepsInput(plan)) void background.during(() => recover(this.#site));
  }

  submit(subject: Identified, delivery: DeliveryTerms | undefined, resolve: (verdict: Verdict) => void): void {
    this.#waitlist.add(subject, delivery, resolve);
    this.#startReady();
  }

  join(): never {
    throw new OncewardError(
      'INVALID_OPTION',
      `'${this.#site.plan.spec.name}' takes no { tx }: no rollback could undo a call to another system. Call it after your commit, or emit a message for it.`,
    );
  }

  #startReady(): void {
    while (this.#waitlist.readyCount > 0) {
      const lone = this.#waitlist.takeLone();
      if (lone) {
        this.#start(lone, NO_COPIES);
        continue;
      }
      const group = this.#waitlist.take(1);
      let first: QueuedCall | undefined;
      for (const call of group) {
        if (isMoot(call)) this.#waitlist.finish(call, { status: 'skipped' });
        else first ??= call;
      }
      if (first) this.#start(first, group);
    }
  }

  #start(call: QueuedCall, group: readonly QueuedCall[]): void {
    const turn = new Turn(this.#site.plan.spec, call, group, this.#onAnswer);
    const isPlain = !call.delivery && !this.#lingering.has(call.subject.id);
    turn.pursuit = isPlain ? this.#claim(turn, call.subject, PRESUMED_NEW) : this.#lookFirst(turn, call);
    void turn.pursuit.then((verdict) => {
      turn.pursuit = undefined;
      turn.answer(verdict);
    });
  }

  readonly #onAnswer = ({ call, group, pursuit }: Turn, verdict: Verdict): void => {
    if (pursuit) this.#linger(call.subject.id, pursuit);
    this.#waitlist.finish(call, verdict);
    for (const copy of verdict.status === 'found' ? group : NO_COPIES) {
      if (copy.place === group) this.#waitlist.finish(copy, verdict);
    }
    if (group.length > 1) this.#waitlist.putBack(group);
    this.#startReady();
  };

  #linger(id: Digest, pursuit: Promise<Verdict>): void {
    const work = this.#background.during(() => pursuit).then(() => this.#lingering.delete(id));
    this.#lingering.set(id, work);
  }

  #claim(asker: Asker, subject: Identified, found: RunFinding): Promise<Verdict> {
    return new Claimant(this.#site, asker, subject.id, subject).pursue(found);
  }

  async #lookFirst(asker: Asker, { subject, delivery }: QueuedCall): Promise<Verdict> {
    const { id } = subject;
    if (this.#lingering.has(id)) {
      const waited = new AbortController();
      await Promise.race([this.#lingering.get(id), pause(asker.waitMs, waited.signal)]);
      waited.abort();
      if (this.#lingering.has(id)) return { status: 'busy' };
    }
    let found: RunFinding;
    let head: Digest | undefined;
    try {
      [found, head] = await Promise.all([look(this.#site, id), delivery?.lane && this.#laneHeads.add(delivery.lane)]);
    } catch (error) {
      return { status: 'failed', error, isStoreFault: true };
    }
    if (found.kind === 'nothing' && isTooOld(delivery, found.horizon)) return { status: 'too-old' };
    // A repeat changes nothing, so it need not wait in its lane.
    if (found.kind !== 'record' && head && head !== id) return { status: 'held', head };
    const verdict = await this.#claim(asker, subject, found);
    return 'headsLane' in verdict ? { ...verdict, headsLane: head === id } : verdict;
  }
}
