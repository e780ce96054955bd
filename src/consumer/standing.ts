import { backoffMs } from '../core/backoff.js';
import { summarize } from '../core/errors.js';
import type { ParkReason, Standing } from '../core/parking.js';
import type { Job, Obstacle } from './job.js';
import type { RetryPolicy } from './options.js';

/** The other reasons are faults of the message itself. No retry would mend those, so they hold nothing back. */
const KEEPS_ITS_PLACE: readonly ParkReason[] = ['failed', 'unknown', 'crashed', 'interrupted', 'held'];

/** What becomes of a message that has met an obstacle. */
export function standingOf(
  { task, leased }: Job,
  { reason, error, operation, gate, settlesInMs }: Obstacle,
  retry: RetryPolicy,
): Standing {
  const isWorthRetrying = reason === 'failed' || settlesInMs !== undefined;
  const attempts = (leased?.attempts ?? 0) + (isWorthRetrying || reason === 'unknown' ? 1 : 0);
  let retryInMs: number | undefined;
  if (reason === 'interrupted') retryInMs = 0;
  if (isWorthRetrying && attempts < retry.attempts)
    retryInMs = Math.max(settlesInMs ?? 0, backoffMs(attempts, retry.minDelayMs, retry.maxDelayMs));
  const known = task
    ? { operation: task.operation.spec.name, key: task.subject.key, orderBy: task.subject.orderBy }
    : { ...leased?.detail, operation: operation ?? leased?.detail.operation };
  return {
    reason,
    detail: { ...known, error: reason === 'failed' || error !== undefined ? summarize(error) : undefined },
    lane: KEEPS_ITS_PLACE.includes(reason) ? (task?.lane ?? leased?.lane) : undefined,
    record: task && { id: task.subject.id, operation: task.operation.spec.id },
    gate: task?.subject.gate ?? gate,
    attempts,
    interruptions: reason === 'interrupted' || reason === 'crashed' ? 1 : 0,
    retryInMs,
  };
}
