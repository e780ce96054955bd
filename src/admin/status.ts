import type { OutboxCensus } from '../core/outbox.js';
import type { Counts } from '../core/oversight.js';
import { type ParkedGroup, type ParkedMessage, stateOf } from '../core/parking.js';
import { hasTransactions, type LeaseStore } from '../core/store.js';
import { readHistory } from './history.js';
import { countRuns, type RunCounts, TOLERATED_LAG_MS } from './run-catalog.js';

type ParkedState = ParkedMessage['state'];

// The states that a status counts, the most urgent first.
export const PARKED_STATES = ['parked', 'retrying', 'held', 'early'] as const;
export const RUN_STATES = ['unknown', 'running', 'waiting'] as const;
export const OUTBOX_STATES = ['failing', 'waiting', 'held'] as const;

export interface Status {
  application: string;
  /** The store's clock. */
  at: Date;
  /** Whether anything will not go on by itself. */
  needsAttention: boolean;
  /** The calls of the last hour. */
  operations: (Counts & { operation: string })[];
  parked: Record<ParkedState, number> & { groups: (Omit<ParkedGroup, 'scheduled'> & { state: ParkedState })[] };
  /** Consumers that have not taken a message which has long been due. They are probably not running. */
  absentConsumers: string[];
  runs: RunCounts;
  /** Missing on Redis. */
  outbox: OutboxCensus | undefined;
}

export async function readStatus(store: LeaseStore, application: string): Promise<Status> {
  const [groups, history, runs, outbox] = await Promise.all([
    store.parking.catalog.groups(application),
    readHistory(store.oversight, application, 'hour'),
    countRuns(store.runs, application),
    hasTransactions(store) ? store.outbox.catalog.census(application) : undefined,
  ]);
  const parked = byState(groups);
  const absentConsumers = await overdueConsumers(store, application, groups);
  return {
    application,
    absentConsumers,
    at: history.until,
    needsAttention:
      parked.parked + absentConsumers.length + runs.unknown + runs.stuck + (outbox?.failing ?? 0) > 0 ||
      isUnrelayed(outbox),
    operations: history.operations.map(({ operation, total }) => ({ operation, ...total })),
    parked,
    runs,
    outbox,
  };
}

/** A group has messages in two states if only some of them have a time to run at. */
function byState(groups: readonly ParkedGroup[]): Status['parked'] {
  const parked: Status['parked'] = { parked: 0, retrying: 0, held: 0, early: 0, groups: [] };
  for (const { scheduled, ...group } of groups.toSorted((a, b) => Number(a.since) - Number(b.since))) {
    for (const [isScheduled, count] of [
      [false, group.count - scheduled],
      [true, scheduled],
    ] as const) {
      const state = stateOf(group.reason, isScheduled, !isScheduled && group.reason === 'held');
      parked[state] += count;
      if (count > 0) parked.groups.push({ ...group, state, count });
    }
  }
  return parked;
}

async function overdueConsumers(
  store: LeaseStore,
  application: string,
  groups: readonly ParkedGroup[],
): Promise<string[]> {
  const overdue: string[] = [];
  for (const consumer of new Set(groups.flatMap((group) => (group.scheduled > 0 ? group.consumer : [])))) {
    const { inMs, interruptedInMs } = await store.parking.queue.nextDue({ application, consumer });
    if (Math.min(inMs, interruptedInMs) < -TOLERATED_LAG_MS) overdue.push(consumer);
  }
  return overdue;
}

export const unsent = ({ waiting, failing, held }: OutboxCensus): number => waiting + failing + held;

export const isUnrelayed = (outbox: OutboxCensus | undefined): boolean =>
  outbox?.relays === 0 && outbox.lagMs > TOLERATED_LAG_MS;
