import type { Digest } from '../../../core/digest.js';
import type {
  RunFinding,
  RunFinish,
  RunOpening,
  RunReply,
  RunRequest,
  RunUpdate,
  RunWrite,
  StoredRun,
} from '../../../core/runs.js';
import { isPlaceholder, PLACEHOLDER } from '../../../core/values.js';
import { findRecords, horizonOf } from '../records.js';
import { numberOr, type Row, type Tables, toDigest, type Value } from '../tables.js';

export const RUN_COLUMNS = ['id', 'started_at', 'leased_until', 'due_at', 'stamp', 'progress'];

export function toStoredRun(row: Row): StoredRun {
  return {
    id: toDigest(row.id),
    stamp: String(row.stamp),
    progress: String(row.progress),
    startedAt: Number(row.started_at),
    leasedUntil: Number(row.leased_until),
    dueAt: numberOr(row.due_at, null),
  };
}

async function findRuns(tables: Tables, ids: readonly Digest[], lock?: 'skip'): Promise<Map<Digest, StoredRun>> {
  const rows = await tables.find('runs', { id: { among: ids } }, { columns: RUN_COLUMNS, lock });
  return new Map(rows.map(toStoredRun).map((run) => [run.id, run]));
}

/** Needs the runs lock, unless it only reads. Only steps' transactions write beside it, each to the run that it has locked. */
export async function answerRuns(tables: Tables, requests: readonly RunRequest[]): Promise<RunReply[]> {
  const sentAt = performance.now();
  const conditional = requests.flatMap((request) => ('expected' in request ? request.id : []));
  const locked = await findRuns(tables, conditional, 'skip');
  const holds = (request: RunRequest): boolean => {
    const run = locked.get(request.id);
    return (
      'expected' in request &&
      run?.stamp === request.expected &&
      (request.lapsedAt ?? run.leasedUntil) === run.leasedUntil
    );
  };
  const unsure = requests.flatMap((request) => (holds(request) ? [] : request.id));
  // In this order, a run that becomes a record meanwhile is seen as one of the two.
  const runs = await findRuns(tables, unsure);
  const openings = requests.filter(
    (request): request is RunOpening => request.kind === 'open' && !runs.has(request.id),
  );
  const endings = requests.filter((request) => request.kind !== 'update' && holds(request));
  // Waiting for an atomic handler that has one of these keys would hold up every run.
  await tables.requireUnlocked(
    'records',
    [...openings, ...endings].map(({ id }) => id),
  );
  await holdPlaces(tables, openings);
  const records = await findRecords(tables, unsure);
  const isWritten = (request: RunRequest): request is RunWrite =>
    request.kind === 'open' ? !runs.has(request.id) && isPlaceholder(records.get(request.id)?.result) : holds(request);

  const now = await tables.now();
  const writes = requests.filter(isWritten);
  await write(tables, writes, locked, now);
  const written: RunReply = { kind: 'written', now, fence: writes.length > 0 ? await nextFence(tables) : 0, sentAt };

  const horizons = new Map<number, number>();
  async function finding({ id, operation }: RunRequest): Promise<RunFinding> {
    const [record, run] = [records.get(id), runs.get(id)];
    if (record && !isPlaceholder(record.result)) return { kind: 'record', ...record };
    if (run) return { kind: 'run', now, ...run };
    const horizon = horizons.get(operation) ?? (await horizonOf(tables, operation));
    horizons.set(operation, horizon);
    return { kind: 'nothing', horizon };
  }
  const replies: RunReply[] = [];
  for (const request of requests) replies.push(isWritten(request) ? written : await finding(request));
  return replies;
}

/** The record's primary key decides between a run and an atomic call. */
async function holdPlaces(tables: Tables, openings: readonly RunOpening[]): Promise<void> {
  if (openings.length === 0) return;
  const common = { created_at: await tables.now(), expires_at: null, result: PLACEHOLDER };
  await tables.ensure(
    'records',
    openings.map(({ id, operation, fingerprint }) => ({ id, operation, fingerprint, ...common })),
  );
}

/** For the transaction of a step, which has its run locked. */
export async function writeLockedRun(tables: Tables, change: RunUpdate | RunFinish): Promise<void> {
  await write(tables, [change], await findRuns(tables, [change.id]), await tables.now());
}

async function write(
  tables: Tables,
  changes: readonly RunWrite[],
  before: Map<Digest, StoredRun>,
  now: number,
): Promise<void> {
  const runs: Record<string, Value>[] = [];
  const finished = changes.filter((change) => change.kind === 'finish');
  const freed = changes.flatMap(({ kind, id }) => (kind === 'free' ? id : []));
  for (const change of changes) {
    if (change.kind === 'finish' || change.kind === 'free') continue;
    const { id, operation, stamp, progress, leaseMs, restMs } = change;
    const old = before.get(id) as StoredRun;
    const until = leaseMs === null ? old.leasedUntil : now + leaseMs;
    runs.push({
      id,
      operation,
      stamp,
      started_at: change.kind === 'open' ? now : old.startedAt,
      leased_until: until,
      due_at: restMs === null ? null : until + restMs,
      progress: Buffer.from(progress ?? old.progress),
    });
  }
  await tables.remove('runs', { id: { among: [...freed, ...finished.map(({ id }) => id)] } });
  await tables.remove('records', { id: { among: freed } });
  await tables.put('runs', runs);
  await tables.put(
    'records',
    finished.map(({ id, operation, keepMs, fingerprint, result }) => ({
      id,
      operation,
      created_at: now,
      expires_at: keepMs === null ? null : now + keepMs,
      fingerprint,
      result,
    })),
  );
}

async function nextFence(tables: Tables): Promise<number> {
  await tables.update('fence', { id: 1 }, { value: { plus: 1 } });
  return Number((await tables.find('fence', { id: 1 }, { columns: ['value'] }))[0]?.value);
}
