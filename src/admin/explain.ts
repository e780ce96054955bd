import type { Digest } from '../core/digest.js';
import { OncewardError } from '../core/errors.js';
import { type Key, keyParts, operationId, recordId } from '../core/key.js';
import { LARGEST_LIMITS, type Limits } from '../core/limits.js';
import { checkedName } from '../core/options.js';
import type { RecordFacts } from '../core/oversight.js';
import type { ParkedForKey } from '../core/parking.js';
import { lookUp, type RunFinding } from '../core/runs.js';
import type { LeaseStore } from '../core/store.js';
import { ResultFormat } from '../core/values.js';
import { describeRun, type UnfinishedRun, type UnknownOutcome } from './run-catalog.js';

export interface AdminHost {
  readonly application: string;
  readonly limits: Limits;
  readonly store: LeaseStore;
}

/** `forgetAt` is missing if it is kept for ever. With a `codec`, `value` is as that encoded it. */
export type KeyRecord = { at: Date; forgetAt: Date | undefined } & (
  | { status: 'applied'; value: unknown }
  | { status: 'rejected'; code: string; details: unknown }
);

export interface Explanation extends ParkedForKey {
  application: string;
  operation: string;
  key: readonly string[];
  /** From the record, or else the run, or else the first parked message. `none` does not prove that it never ran. */
  state: KeyRecord['status'] | UnfinishedRun['state'] | ParkedForKey['parked'][number]['state'] | 'none';
  record: KeyRecord | undefined;
  run: UnfinishedRun | UnknownOutcome | undefined;
  /** False if no call of this operation has ever been counted, which points to a misspelt name. */
  isOperationKnown: boolean;
}

const MESSAGES_SHOWN = 20;

export interface Located {
  readonly id: Digest;
  readonly operation: number;
  readonly key: readonly string[];
  /** Its run or its record. */
  look(): Promise<RunFinding>;
}

/** A route's key, with its caller, can be longer than the application's limit. */
export function locate({ application, store }: AdminHost, name: string, given: Key): Located {
  const key = keyParts('key', given, LARGEST_LIMITS);
  const [id, operation] = [recordId(application, checkedName('operation', name), key), operationId(application, name)];
  return { id, operation, key, look: () => lookUp(store.runs, id, operation) };
}

export async function explain(host: AdminHost, operation: string, given: Key): Promise<Explanation> {
  const { application, store } = host;
  const { id, key, look } = locate(host, operation, given);
  // In the order in which a key moves on, so that one which does meanwhile is seen twice rather than not at all.
  const [messages, { spans }] = await Promise.all([
    store.parking.catalog.forRecord(application, id, MESSAGES_SHOWN),
    store.oversight.counted(application, 'ever'),
  ]);
  const found = await look();
  const facts = await store.oversight.readRecord(id);
  const record = facts && toRecord(facts, host.limits);
  const run = found.kind === 'run' && !record ? describeRun(found, found.now) : undefined;
  const state = record?.status ?? run?.state ?? messages.parked[0]?.state ?? 'none';
  const isOperationKnown = state !== 'none' || spans.some((span) => span.operation === operation);
  return { application, operation, key, state, record, run, ...messages, isOperationKnown };
}

function toRecord({ createdAt, expiresAt, result }: RecordFacts, limits: Limits): KeyRecord {
  const times = { at: new Date(createdAt), forgetAt: expiresAt === undefined ? undefined : new Date(expiresAt) };
  const read = new ResultFormat(limits).read(result);
  return read.rejection
    ? { status: 'rejected', ...times, code: read.rejection.code, details: read.rejection.details }
    : { status: 'applied', ...times, value: read.value };
}

export async function forget(host: AdminHost, operation: string, key: Key): Promise<void> {
  const { id, look } = locate(host, operation, key);
  if (await host.store.oversight.forgetRecord(id)) return;
  if ((await look()).kind === 'nothing')
    throw new OncewardError('NOT_FOUND', `This key of '${operation}' has no record.`);
  throw new OncewardError('BUSY', `This key of '${operation}' has not ended. If its outcome is unknown, resolve that.`);
}
