import type { Digest } from '../../core/digest.js';
import { messageOf, OncewardError } from '../../core/errors.js';
import type { Reporter } from '../../core/reporter.js';
import { lookUp, type RunFinding, type RunFinish, type RunOpening } from '../../core/runs.js';
import type { LeaseStore } from '../../core/store.js';
import { harmless } from '../../core/store-faults.js';
import type { ResultFormat } from '../../core/values.js';
import type { Unknown, Verdict } from '../call.js';
import type { Leases } from './lease.js';
import type { Plan } from './plan.js';
import type { Progress } from './progress.js';

/** What all the runs of one operation share in a process. */
export interface Site {
  readonly plan: Plan;
  readonly store: LeaseStore;
  readonly blanks: Blanks;
  readonly leases: Leases;
  readonly inputFormat: ResultFormat;
  readonly reporter: Reporter;
  readonly stopping: AbortSignal;
}

/** What each call copies and fills in. V8 copies a shape quickly, and never takes the copies for long-lived. */
export interface Blanks {
  readonly progress: Progress;
  readonly opening: RunOpening;
  readonly finish: RunFinish;
}

export function blanksOf({ spec, isSaga, leaseMs }: Plan): Blanks {
  const { application, name, id: operation, keepMs } = spec;
  const unbegun = { input: undefined, finished: [], doubt: undefined, rejection: undefined, trouble: undefined };
  return {
    progress: {
      application,
      operation: name,
      key: [],
      fingerprint: null,
      keepMs,
      isSaga: isSaga || undefined,
      ...unbegun,
    },
    opening: { kind: 'open', id: '', operation, fingerprint: null, stamp: '', progress: '', leaseMs, restMs: null },
    finish: {
      kind: 'finish',
      id: '',
      operation,
      expected: '',
      lapsedAt: null,
      fingerprint: null,
      result: null,
      keepMs,
    },
  };
}

/** Whoever waits for a run. Work can go on after the answer, such as writing a result to a store that is down. */
export interface Asker {
  readonly isAnswered: boolean;
  /** How long it waits for another holder, a failing store or a failing step. */
  readonly waitMs: number;
  answer(verdict: Verdict): void;
  /** A write that may have gone through has been failing for this long, and will be tried again. */
  storeFails(error: unknown, forMs: number): void;
}

export function unknownVerdict(
  site: Site,
  { id, stamp }: { id: Digest; stamp: string },
  facts: Pick<Unknown, 'held' | 'settlesInMs' | 'cause'>,
): Unknown {
  async function stillHolds(): Promise<boolean> {
    const found = await look(site, id);
    return found.kind === 'run' && found.stamp === stamp;
  }
  return { status: 'unknown', ...facts, stillHolds };
}

export function unfinished(plan: Plan, cause: unknown): Verdict {
  const what = plan.isSaga
    ? `The saga '${plan.spec.name}' has not ended`
    : `'${plan.spec.name}' went through, but is not recorded yet`;
  const error = new OncewardError(
    'UNFINISHED',
    `${what}: ${messageOf(cause)}. It goes on by itself. Call again with the same key for its outcome.`,
    cause,
  );
  return { status: 'failed', error, isStoreFault: false };
}

export function look({ store, plan: { spec } }: Site, id: Digest): Promise<RunFinding> {
  return lookUp(store.runs, id, spec.id, spec.keepMs).catch((error: unknown) => Promise.reject(harmless(error)));
}
