import type { ErrorSummary } from '../core/errors.js';
import type { Runs, StoredRun } from '../core/runs.js';
import { idempotencyKeyOf, type Progress, readProgress } from '../operations/runs/progress.js';
import { type Page, type PageQuery, paged } from './paging.js';

/** An external call or a saga that has begun and not ended. */
export interface UnfinishedRun {
  id: string;
  operation: string;
  key: readonly string[];
  /** `unknown`: a call may or may not have happened. `waiting`: it failed or its holder died, and it goes on at `retryAt`. */
  state: 'running' | 'unknown' | 'waiting';
  /** True of a saga that was rejected, and is undoing its steps. */
  isUndoing: boolean;
  /** In their order. An undo is `undo NAME`; an external operation has `call` and `record`. */
  finished: string[];
  /** The one that is in doubt, or that failed last. */
  step: string | undefined;
  failures: number;
  error: ErrorSummary | undefined;
  startedAt: Date;
  retryAt: Date | undefined;
}

export interface UnknownOutcome extends UnfinishedRun {
  step: string;
  /** What the call was given, and so what to ask the other system about. */
  idempotencyKey: string;
  /** No call was made before this. */
  since: Date;
}

const READ_AT_A_TIME = 200;

export function listRuns(runs: Runs, application: string, query: PageQuery): Promise<Page<UnfinishedRun>> {
  return list(runs, application, query, describe);
}

export function listUnknown(runs: Runs, application: string, query: PageQuery): Promise<Page<UnknownOutcome>> {
  return list(runs, application, query, (run, progress, now) => {
    const described = describe(run, progress, now);
    if (described.state !== 'unknown' || !progress.doubt) return undefined;
    const { action: step, since = 0 } = progress.doubt;
    return { ...described, step, idempotencyKey: idempotencyKeyOf(run.id, progress, step), since: new Date(since) };
  });
}

function list<Item extends { id: string }>(
  runs: Runs,
  application: string,
  query: PageQuery,
  toItem: (run: StoredRun, progress: Progress, now: number) => Item | undefined,
): Promise<Page<Item>> {
  async function read(limit: number): Promise<Item[]> {
    const items: Item[] = [];
    for (let { after } = query; items.length < limit; ) {
      const page = await runs.list(after, READ_AT_A_TIME);
      if (page.runs.length === 0) break;
      for (const run of page.runs) {
        const progress = readProgress(run);
        const item = progress.application === application && toItem(run, progress, page.now);
        if (item) items.push(item);
        after = run.id;
      }
    }
    return items;
  }
  return paged(query, read, /^[0-9a-f]{32}$/);
}

function describe({ id, leasedUntil, startedAt, dueAt }: StoredRun, progress: Progress, now: number): UnfinishedRun {
  const { operation, key, doubt, trouble, rejection, finished } = progress;
  const isLeased = leasedUntil > now;
  return {
    id,
    operation,
    key,
    state: isLeased ? 'running' : doubt ? 'unknown' : 'waiting',
    isUndoing: rejection !== undefined,
    finished: finished.map(([action]) => action),
    step: doubt?.action ?? trouble?.action,
    failures: trouble?.failures ?? 0,
    error: trouble?.error,
    startedAt: new Date(startedAt),
    retryAt: isLeased || dueAt === null ? undefined : new Date(dueAt),
  };
}
