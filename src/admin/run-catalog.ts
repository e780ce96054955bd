import type { ErrorSummary } from '../core/errors.js';
import type { Runs, StoredRun } from '../core/runs.js';
import { idempotencyKeyOf, isUndo, type Progress, RECORD, readProgress } from '../operations/runs/progress.js';
import { type Page, type PageQuery, paged } from './paging.js';

/** An external call or a saga that has begun and not ended. */
export interface UnfinishedRun {
  id: string;
  operation: string;
  key: readonly string[];
  /** `unknown`: a call may or may not have happened. `waiting`: it failed or its holder died, and it goes on at `retryAt`. */
  state: 'running' | 'unknown' | 'waiting';
  isSaga: boolean;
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

export interface RunCounts extends Record<UnfinishedRun['state'], number> {
  /** Those of the waiting that keep failing, or that no process has taken up in time. */
  stuck: number;
  /** The store has more runs than are counted, so each number is a lower bound. */
  isPartial: boolean;
}

const READ_AT_A_TIME = 200;
const MOST_COUNTED = 5000;
/** The waits between so many add up to some minutes. */
const FAILURES_TO_STICK = 12;
/** Far longer than one process takes to hand over to another, or a deploy to start one. */
export const TOLERATED_LAG_MS = 60_000;

export function listRuns(runs: Runs, application: string, query: PageQuery): Promise<Page<UnfinishedRun>> {
  return list(runs, application, query, (_): _ is UnfinishedRun => true);
}

export function listUnknown(runs: Runs, application: string, query: PageQuery): Promise<Page<UnknownOutcome>> {
  return list(runs, application, query, isUnknown);
}

const isUnknown = (run: UnfinishedRun): run is UnknownOutcome => run.state === 'unknown';

export async function countRuns(runs: Runs, application: string): Promise<RunCounts> {
  const counts: RunCounts = { running: 0, unknown: 0, waiting: 0, stuck: 0, isPartial: false };
  let seen = 0;
  for await (const { run, progress, now } of allRuns(runs)) {
    if (++seen > MOST_COUNTED) return { ...counts, isPartial: true };
    if (progress.application !== application) continue;
    const { state, failures, retryAt } = describeRun(run, now, progress);
    counts[state]++;
    if (state === 'waiting' && (failures >= FAILURES_TO_STICK || now - Number(retryAt) > TOLERATED_LAG_MS))
      counts.stuck++;
  }
  return counts;
}

export async function applicationsWithRuns(runs: Runs): Promise<string[]> {
  const names: string[] = [];
  for await (const { progress } of allRuns(runs)) if (names.push(progress.application) === READ_AT_A_TIME) break;
  return names;
}

async function* allRuns(runs: Runs, from?: string): AsyncIterable<{ run: StoredRun; progress: Progress; now: number }> {
  for (let after = from; ; ) {
    const page = await runs.list(after, READ_AT_A_TIME);
    if (page.runs.length === 0) return;
    for (const run of page.runs) yield { run, progress: readProgress(run), now: page.now };
    after = page.runs.at(-1)?.id;
  }
}

function list<Item extends UnfinishedRun>(
  runs: Runs,
  application: string,
  query: PageQuery,
  isWanted: (run: UnfinishedRun) => run is Item,
): Promise<Page<Item>> {
  async function read(limit: number): Promise<Item[]> {
    const items: Item[] = [];
    for await (const { run, progress, now } of allRuns(runs, query.after)) {
      const item = progress.application === application && describeRun(run, now, progress);
      if (item && isWanted(item) && items.push(item) === limit) break;
    }
    return items;
  }
  return paged(query, read, /^[0-9a-f]{32}$/);
}

export function describeRun(run: StoredRun, now: number, progress = readProgress(run)): UnfinishedRun | UnknownOutcome {
  const { id, leasedUntil, startedAt, dueAt } = run;
  const { operation, key, doubt, trouble, rejection, finished } = progress;
  const isLeased = leasedUntil > now;
  const described: UnfinishedRun = {
    id,
    operation,
    key,
    state: isLeased ? 'running' : doubt ? 'unknown' : 'waiting',
    isSaga: progress.isSaga === true,
    isUndoing: rejection !== undefined,
    finished: finished.map(([action]) => action),
    step: doubt?.action ?? trouble?.action,
    failures: trouble?.failures ?? 0,
    error: trouble?.error,
    startedAt: new Date(startedAt),
    retryAt: isLeased || dueAt === null ? undefined : new Date(dueAt),
  };
  if (isLeased || !doubt) return described;
  const { action: step, since = 0 } = doubt;
  return { ...described, step, idempotencyKey: idempotencyKeyOf(id, progress, step), since: new Date(since) };
}

/** Only what follows an effect can be done by hand. A step itself has a value that later ones need. */
export const maySkip = (step: string, isSaga: boolean | undefined): boolean =>
  isSaga ? isUndo(step) : step === RECORD;
