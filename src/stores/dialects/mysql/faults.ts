import type { Fault } from '../../transactional/backend.js';
import { ClaimTimeout } from '../../transactional/faults.js';

const DEADLOCK = 1213;
export const LOCK_NOWAIT = 3572;
export const UNKNOWN_XID = 1397;
export const LOCK_WAIT_TIMEOUT = 1205;

/** A handler's statement waits for a lock only as long as a claim does, so its whole transaction is tried again. */
const FAULTS: Record<number, Fault> = {
  [DEADLOCK]: 'contention',
  [LOCK_WAIT_TIMEOUT]: 'contention',
  // MariaDB's serialization failure, and a deadlock among named locks.
  1020: 'contention',
  3058: 'contention',
  1062: 'unique',
  1586: 'unique',
};

export const errnoOf = (error: unknown): number => Number((error as { errno?: unknown } | undefined)?.errno);

export const faultOf = (error: unknown): Fault | undefined =>
  error instanceof ClaimTimeout ? 'lock-timeout' : FAULTS[errnoOf(error)];

export const contention = (message: string): Error => Object.assign(new Error(message), { errno: DEADLOCK });
