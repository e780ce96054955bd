import type { ExternalOnce } from '../api.js';
import type { Digest } from '../core/digest.js';
import { operationId } from '../core/key.js';
import { type Duration, durationMs } from '../core/options.js';
import type { Runs, StoredRun } from '../core/runs.js';
import { internalsOf } from '../internals.js';
import { readProgress } from '../operations/runs/progress.js';

const PAGE = 500;

/**
 * Leaves the store as it would be after so long: leases have lapsed, retries are due, and expired keys are forgotten.
 * It acts on every application in the store, so it is for a test's database only.
 */
export async function advanceTime(once: Pick<ExternalOnce, 'admin'>, by: Duration): Promise<void> {
  const { store } = internalsOf(once);
  const ms = durationMs('The time to advance by', by, '1000y');
  // First, or a run that has just become due could be called again past its `retryWithin`.
  await ageDoubts(store.runs, ms);
  await store.rehearsal.advance(ms);
  await once.admin.prune();
}

async function ageDoubts(runs: Runs, ms: number, after?: Digest): Promise<void> {
  const page = (await runs.list(after, PAGE)).runs;
  await Promise.all(page.map((run) => ageDoubt(runs, run, ms)));
  if (page.length > 0) await ageDoubts(runs, ms, page.at(-1)?.id);
}

/** The stamp stays, so that a holder which is still there keeps its run. */
async function ageDoubt(runs: Runs, run: StoredRun, ms: number): Promise<void> {
  const { id, stamp, dueAt, leasedUntil } = run;
  const progress = readProgress(run);
  const { doubt, application, operation } = progress;
  if (doubt?.since === undefined) return;
  await runs.request({
    kind: 'update',
    id,
    operation: operationId(application, operation),
    expected: stamp,
    lapsedAt: null,
    stamp,
    progress: JSON.stringify({ ...progress, doubt: { ...doubt, since: doubt.since - ms } }),
    leaseMs: null,
    restMs: dueAt === null ? null : dueAt - leasedUntil,
  });
}
