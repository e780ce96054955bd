import { pause } from '../../core/backoff.js';
import { Rejection } from '../../core/errors.js';
import type { RunFinding, RunFinish, RunUpdate } from '../../core/runs.js';
import { snapshot } from '../../core/snapshot.js';
import { NO_CLOSING, plainOpening, requireTransactions, type Work } from '../../core/store.js';
import { lendTo } from '../handlers.js';
import { contentionPauseMs } from '../scheduler.js';
import type { Errand, Report } from './call-out.js';
import { type AtomicAction, valuesOf } from './plan.js';
import { type Progress, withFinished } from './progress.js';
import type { Site } from './site.js';

export interface Committed {
  readonly progress: Progress;
  readonly change: RunUpdate | RunFinish;
}

/** Runs an atomic action, and commits the run's progress with its writes. A finding means that the run is another's. */
export async function transactStep(
  site: Site,
  { plan, lease, progress, input, scope }: Errand,
  action: AtomicAction,
  changeFor: (progress: Progress) => Committed['change'],
): Promise<Committed | Report | RunFinding> {
  const store = requireTransactions(site.store, action.name);
  for (let contentions = 1; ; contentions++) {
    let closing: (Committed & { sentAt: number }) | undefined;
    const work: Work<unknown> = async (transaction) => {
      // The lock stands in for the lease, which cannot be renewed while it is held.
      if (!(await transaction.lockRun(lease.id, lease.stamp))) return NO_CLOSING;
      const value = await lendTo(plan.spec, transaction, (context) =>
        scope.runInAsyncScope(() => action.handle(snapshot(input), { ...context, values: valuesOf(plan, progress) })),
      );
      const next = withFinished(progress, action.name, action.format.write({ value }).stored);
      closing = { progress: next, change: changeFor(next), sentAt: performance.now() };
      return { ...NO_CLOSING, run: closing.change };
    };
    let error: unknown;
    try {
      await store.transact(() => ({ ...plainOpening(action.timeoutMs), isStep: true }), work);
      if (closing) lease.wrote(closing.change, closing);
    } catch (thrown) {
      error = thrown;
    }
    // The stamp tells whether the run is still ours, and whether a commit that got no reply went through.
    const found =
      closing && lease.has(closing.change) ? undefined : await lease.write(lease.renewal(), closing?.change);
    if (found) return found;
    if (closing && lease.has(closing.change)) return closing;
    if (error instanceof Rejection && action.mayReject) return { rejection: error };
    if (!store.isContention(error) || contentions >= store.mostContentions) return { error, leavesDoubt: false };
    await pause(contentionPauseMs(contentions), site.stopping);
  }
}
