import { backoffMs } from '../../core/backoff.js';
import { type Digest, digest, joinParts } from '../../core/digest.js';
import type { ErrorSummary } from '../../core/errors.js';
import type { StoredRun } from '../../core/runs.js';
import type { ResultFormat, StoredResult } from '../../core/values.js';

const FIRST_RETRY_MS = 100;
const LONGEST_RETRY_MS = 5 * 60 * 1000;
/** A run whose holders die more often than this may be what kills them, and is taken up less and less often. */
const PROMPT_TAKEOVERS = 3;

/** Stored format: how far a run has come. An action is a step, or the undoing of one. */
export interface Progress {
  readonly application: string;
  readonly operation: string;
  readonly key: readonly string[];
  readonly fingerprint: Digest | null;
  readonly keepMs: number | null;
  readonly isSaga?: true | undefined;
  /** As a stored value. Only where a process that never saw the call may have to finish it. */
  readonly input?: string | null | undefined;
  /** Each action with its stored value, in the order in which they finished. */
  readonly finished: readonly (readonly [action: string, value: string | null])[];
  /** Written before an external call is made, and removed with its result. */
  readonly doubt?: Doubt | undefined;
  /** As a stored result. From here on the run goes backwards. */
  readonly rejection?: string | undefined;
  readonly trouble?: Trouble | undefined;
}

export interface Doubt {
  readonly action: string;
  /** No later than the first call that is in doubt. In a run's first write it is missing, and means its start. */
  readonly since?: number | undefined;
}

/** Since the last action that finished. */
export interface Trouble {
  readonly failures: number;
  /** Since the last failure that was written down, so all but the first came after a holder's death. */
  readonly takeovers?: number | undefined;
  readonly action?: string | undefined;
  readonly error?: ErrorSummary | undefined;
}

/** Stored format: the actions of `once.external`. */
export const CALL = 'call';
export const RECORD = 'record';

/** Stored format. No step's name has a space. */
export const undoOf = (step: string): string => `undo ${step}`;
export const isUndo = (action: string): boolean => action.includes(' ');

export const toText = (stored: StoredResult): string | null => stored?.toString() ?? null;
export const toStored = (text: string | null): StoredResult => (text === null ? null : Buffer.from(text));

/** For an input or an action's value, which is never a rejection. */
export function readValue(format: ResultFormat, text: string | null): unknown {
  return (format.read(toStored(text)) as { value: unknown }).value;
}

export function readProgress({ progress, startedAt }: StoredRun): Progress {
  const read: Progress = JSON.parse(progress);
  return read.doubt ? { ...read, doubt: { since: startedAt, ...read.doubt } } : read;
}

export function withFinished(progress: Progress, action: string, value: StoredResult): Progress {
  const finished = [...progress.finished, [action, toText(value)] as const];
  return { ...progress, finished, doubt: undefined, trouble: undefined };
}

export function withRejection(progress: Progress, rejection: StoredResult): Progress {
  return { ...progress, rejection: String(rejection), doubt: undefined, trouble: undefined };
}

export function hasFinished({ finished }: Progress, action: string): boolean {
  return finished.some(([name]) => name === action);
}

/** A saga goes on without its caller, and so does a `record`. A call that failed is for its caller to repeat. */
export function goesOnAlone({ isSaga, finished }: Progress): boolean {
  return isSaga === true || finished.length > 0;
}

export const retryDelayMs = (failures: number): number => backoffMs(failures, FIRST_RETRY_MS, LONGEST_RETRY_MS);

/** How long after its holder's lease a run is due, should that holder die. */
export function restAfterDeath(progress: Progress): number | null {
  if (!goesOnAlone(progress)) return null;
  const takeovers = progress.trouble?.takeovers ?? 0;
  return takeovers > PROMPT_TAKEOVERS ? retryDelayMs(2 * takeovers) : 0;
}

/** Stored format, since other systems remember it. It has the shape of a random UUID, which some of them insist on. */
export function idempotencyKeyOf(id: Digest, { isSaga }: Progress, action: string): string {
  const hex = isSaga ? digest(joinParts([id, action])) : id;
  return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-4${hex.slice(13, 16)}-8${hex.slice(17, 20)}-${hex.slice(20)}`;
}
