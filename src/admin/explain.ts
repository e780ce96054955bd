import type { Key } from '../core/key.js';
import type { Limits } from '../core/limits.js';
import type { RecordFacts } from '../core/oversight.js';
import type { ParkedForKey } from '../core/parking.js';
import { ResultFormat } from '../core/values.js';
import type { AdminHost } from './host.js';
import { locate } from './keys.js';
import { describeRun, type UnfinishedRun, type UnknownOutcome } from './run-catalog.js';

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

export async function explain(host: AdminHost, operation: string, given: Key): Promise<Explanation> {
  const { application, store } = host;
  const { id, key, look } = locate(host, operation, given);
  // Messages first, so that one which runs meanwhile is seen twice rather than not at all.
  const [messages, { spans }] = await Promise.all([
    store.parking.catalog.forRecord(application, id, MESSAGES_SHOWN),
    store.oversight.counted(application, 'ever'),
  ]);
  let facts = await store.oversight.readRecord(id);
  const found = facts ? undefined : await look();
  // It has ended between those two reads.
  if (found?.kind === 'record') facts = await store.oversight.readRecord(id);
  const record = facts && toRecord(facts, host.limits);
  const run = found?.kind === 'run' ? describeRun(found, found.now) : undefined;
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
