import type { OutboxMessage } from '../core/outbox.js';
import type { Gap, ParkedMessage } from '../core/parking.js';
import type { Finding } from './doctor.js';
import type { UnfinishedRun, UnknownOutcome } from './run-catalog.js';
import type { Status } from './status.js';
import { whyParked } from './story.js';
import { errorText, keyText, relative } from './words.js';

/** A list as the command line and the dashboard show it: a heading for each column, and what stands in it. */
export type Columns<Item> = Readonly<Record<string, (item: Item) => string | number | undefined>>;

export const PARKED_COLUMNS: Columns<ParkedMessage> = {
  Id: ({ id }) => id,
  State: ({ state }) => state,
  Reason: ({ reason }) => reason,
  Consumer: ({ consumer }) => consumer,
  Operation: ({ operation }) => operation,
  Key: ({ key }) => keyText(key),
  Parked: ({ parkedAt }) => relative(parkedAt),
  Why: whyParked,
};

export const GROUP_COLUMNS: Columns<Status['parked']['groups'][number]> = {
  Consumer: ({ consumer }) => consumer,
  Reason: ({ reason }) => reason,
  State: ({ state }) => state,
  Messages: ({ count }) => count,
  Oldest: ({ since }) => relative(since),
};

export const OUTBOX_COLUMNS: Columns<OutboxMessage> = {
  Id: ({ id }) => id,
  State: ({ state }) => state,
  Topic: ({ topic }) => topic,
  'Ordered by': ({ orderBy }) => keyText(orderBy),
  Emitted: ({ createdAt }) => relative(createdAt),
  Attempts: ({ attempts }) => attempts,
  Why: ({ error }) => errorText(error),
};

export const UNKNOWN_COLUMNS: Columns<UnknownOutcome> = {
  Operation: ({ operation }) => operation,
  Key: ({ key }) => keyText(key),
  Step: ({ step }) => step,
  Since: ({ since }) => relative(since),
  'Idempotency key': ({ idempotencyKey }) => idempotencyKey,
  Why: ({ error }) => errorText(error),
};

export const RUN_COLUMNS: Columns<UnfinishedRun> = {
  Operation: ({ operation }) => operation,
  Key: ({ key }) => keyText(key),
  State: ({ state }) => state,
  Finished: ({ finished }) => finished.join(', '),
  Step: ({ step, isUndoing }) => step ?? (isUndoing ? 'undoing' : undefined),
  Begun: ({ startedAt }) => relative(startedAt),
  'Next try': ({ retryAt }) => retryAt && relative(retryAt),
  Why: ({ error }) => errorText(error),
};

export const GAP_COLUMNS: Columns<Gap> = {
  Id: ({ id }) => id,
  Consumer: ({ consumer }) => consumer,
  Operation: ({ operation }) => operation,
  Entity: ({ entity }) => keyText(entity),
  'Is at': ({ position }) => position,
  Needs: ({ needs }) => needs.map((need) => need ?? 'none').join(' or '),
  Waiting: ({ waiting }) => waiting,
  Since: ({ since }) => relative(since),
};

export const findingColumns = (showsApplication: boolean): Columns<Finding> => ({
  Level: ({ level }) => level,
  Check: ({ check }) => check,
  ...(showsApplication && { Application: ({ application }) => application }),
  Finding: ({ message }) => message,
});
