import { OncewardError, Rejection } from '../core/errors.js';
import type { Key } from '../core/key.js';
import { invalidOption } from '../core/options.js';
import { wakeParked } from '../core/parking.js';
import type { RunWrite } from '../core/runs.js';
import { ResultFormat } from '../core/values.js';
import { newStamp } from '../operations/runs/lease.js';
import {
  goesOnAlone,
  type Progress,
  readProgress,
  toStored,
  withFinished,
  withRejection,
} from '../operations/runs/progress.js';
import type { AdminHost, WhileOpen } from './host.js';
import { locate } from './keys.js';
import type { Page, PageQuery } from './paging.js';
import { listRuns, listUnknown, maySkip, type UnfinishedRun, type UnknownOutcome } from './run-catalog.js';

/** A saga's needs its `step`, since the run may have moved on to another doubt. With a `codec`, give `value` encoded. */
export type Resolution = ({ done: true; value?: unknown } | { done: false }) & { step?: string | undefined };

export interface UnknownAdmin {
  list(query?: PageQuery): Promise<Page<UnknownOutcome>>;
  /** `done: false` lets the call be made again, so say it only once the first can no longer arrive. */
  resolve(operation: string, key: Key, resolution: Resolution): Promise<void>;
}

export interface RunAdmin {
  list(query?: PageQuery): Promise<Page<UnfinishedRun>>;
  /** Makes it due now. A process that has the definition carries it out. */
  retry(operation: string, key: Key): Promise<void>;
  /** Turns a saga round, as if its next step had thrown `Rejection('cancelled')`. */
  cancel(operation: string, key: Key): Promise<void>;
  /** Counts the failing `undo NAME` or `record` as finished, for when you have done it by hand. */
  skip(operation: string, key: Key, step: string): Promise<void>;
}

export function createRunAdmin(host: AdminHost, whileOpen: WhileOpen): { unknown: UnknownAdmin; runs: RunAdmin } {
  const { application, limits, store } = host;
  const format = new ResultFormat(limits, undefined, 'The value');

  /** `edit` returns nothing if the run is not in the state that `wanted` names. */
  const amend = (name: string, key: Key, wanted: string, edit: (progress: Progress) => Progress | undefined) =>
    whileOpen(async (): Promise<void> => {
      const { id, operation, look } = locate(host, name, key);
      const found = await look();
      if (found.kind === 'run' && found.leasedUntil > found.now) throw running();
      const progress = found.kind === 'run' ? edit(readProgress(found)) : undefined;
      if (progress && found.kind === 'run') {
        const change = changeFor({ id, operation, expected: found.stamp, lapsedAt: found.leasedUntil }, progress);
        if ((await store.runs.request(change)).kind !== 'written') throw running();
      }
      // Even if there is nothing to amend: an earlier try may have ended just before this.
      await wakeParked(store.parking.queue, application, id);
      if (!progress)
        throw new OncewardError('NOT_FOUND', `This key of '${name}' has no ${wanted}. It may have moved on.`);
    });

  return {
    unknown: {
      list: (query = {}) => whileOpen(() => listUnknown(store.runs, application, query)),
      async resolve(operation, key, resolution) {
        const done: unknown = resolution?.done;
        if (typeof done !== 'boolean') throw invalidOption('done', 'true or false', done);
        const { step } = resolution;
        await amend(operation, key, `unknown outcome${step ? ` in '${step}'` : ''}`, (progress) => {
          const { doubt, isSaga } = progress;
          if (doubt && isSaga && step === undefined) throw invalidOption("A saga's step", 'as list() gives it', step);
          if (!doubt || doubt.action !== (step ?? doubt.action)) return undefined;
          if (!resolution.done) return { ...progress, doubt: undefined, trouble: undefined };
          return withFinished(progress, doubt.action, format.write({ value: resolution.value }).stored);
        });
      },
    },
    runs: {
      list: (query = {}) => whileOpen(() => listRuns(store.runs, application, query)),
      retry: (operation, key) =>
        amend(operation, key, 'run that goes on by itself', (progress) =>
          goesOnAlone(progress) ? progress : undefined,
        ),
      cancel: (operation, key) =>
        amend(operation, key, 'saga that is going forwards', (progress) => {
          if (!progress.isSaga || progress.rejection !== undefined) return undefined;
          if (progress.doubt) throw unsettled(progress.doubt.action);
          return withRejection(progress, format.write({ rejection: new Rejection('cancelled') }).stored);
        }),
      skip: (operation, key, step) =>
        amend(operation, key, `failing undo or record called '${step}'`, (progress) => {
          if (progress.doubt) throw unsettled(progress.doubt.action);
          const isFailing = step !== undefined && progress.trouble?.action === step;
          return isFailing && maySkip(step, progress.isSaga) ? withFinished(progress, step, null) : undefined;
        }),
    },
  };
}

/** A run without an input has nothing left but its call, and no process looks for it. So it is ended from here. */
function changeFor(condition: Omit<RunWrite & { kind: 'free' }, 'kind'>, progress: Progress): RunWrite {
  if (!goesOnAlone(progress)) return { kind: 'free', ...condition };
  const { input, fingerprint, keepMs, finished } = progress;
  if (input === undefined) {
    return { kind: 'finish', ...condition, fingerprint, keepMs, result: toStored(finished[0]?.[1] ?? null) };
  }
  // The lease's end stays, since `settle` is counted from it.
  return {
    kind: 'update',
    ...condition,
    stamp: newStamp(),
    progress: JSON.stringify(progress),
    leaseMs: null,
    restMs: 0,
  };
}

const running = (): OncewardError =>
  new OncewardError('BUSY', 'A process is working on this key, or has just changed it. Look at it again shortly.');

const unsettled = (step: string): OncewardError =>
  new OncewardError('UNKNOWN_OUTCOME', `'${step}' may or may not have happened. Resolve that first.`);
