// What callers are told of a verdict.
import { messageOf, OncewardError } from '../core/errors.js';
import type { Outcome } from '../core/outcome.js';
import { isRejection } from '../core/values.js';
import type { Verdict } from './call.js';
import type { Spec } from './definition.js';

export function toOutcome({ format }: Spec, verdict: Verdict): Outcome<unknown> {
  if (verdict.status === 'failed') throw verdict.error;
  const { status } = verdict;
  if (status === 'conflict' || status === 'stale' || status === 'early') return { status };
  if (verdict.status === 'unknown') return { status: 'unknown', held: verdict.held, cause: verdict.cause };
  if (verdict.status !== 'ran' && verdict.status !== 'found') return { status: 'busy' };
  const replayed = verdict.status === 'found';
  const result = replayed ? format.read(verdict.stored) : verdict.result;
  if (result.rejection) return { status: 'rejected', rejection: result.rejection, replayed };
  return { status: replayed ? 'replayed' : 'applied', value: result.value };
}

export function statusOf(verdict: Verdict): Outcome<unknown>['status'] | undefined {
  if (verdict.status === 'ran') return verdict.result.rejection ? 'rejected' : 'applied';
  if (verdict.status === 'found') return isRejection(verdict.stored) ? 'rejected' : 'replayed';
  const { status } = verdict;
  return status === 'failed' || status === 'held' || status === 'skipped' || status === 'too-old' ? undefined : status;
}

export function conflictError({ name, guard }: Spec): OncewardError {
  return new OncewardError(
    'CONFLICT',
    guard
      ? `'${name}' has run under this key or version with another input, or its entity is not where this input expects it. Read the entity again, and send a new request.`
      : `'${name}' has run under this key with another input. Give a new request a new key; if the difference does not matter, narrow \`fingerprint\`.`,
  );
}

export function unknownError({ name }: Spec, { held, cause }: { held: boolean; cause: unknown }): OncewardError {
  const next = held
    ? 'Ask the other system, and give its answer to once.admin.unknown.resolve().'
    : 'Call again with the same key to settle it.';
  const why = cause === undefined ? '' : `: ${messageOf(cause).replace(/\.$/, '')}`;
  return new OncewardError('UNKNOWN_OUTCOME', `A call of '${name}' may or may not have happened${why}. ${next}`, cause);
}

export function unfinishedRunError({ name }: Spec): OncewardError {
  return new OncewardError(
    'UNFINISHED',
    `An external call or a saga called '${name}' has begun under this key and not ended, so the atomic handler did not run. Call again once it has ended. If it is stuck, see once.admin.runs.list().`,
  );
}

export function valueOrThrow(spec: Spec, outcome: Outcome<unknown>): unknown {
  switch (outcome.status) {
    case 'rejected':
      throw outcome.rejection;
    case 'conflict':
      throw conflictError(spec);
    case 'unknown':
      throw unknownError(spec, outcome);
    case 'early':
      throw new OncewardError('EARLY', `'${spec.name}' awaits an earlier step for this entity. Call again after that.`);
    case 'busy':
      throw new OncewardError(
        'BUSY',
        `Another call of '${spec.name}' is still working on this key. Try again shortly.`,
      );
    case 'stale':
      return undefined;
    default:
      return outcome.value;
  }
}
