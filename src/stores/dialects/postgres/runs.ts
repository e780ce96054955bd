import type { Digest } from '../../../core/digest.js';
import type { RunFinding, RunReply, RunRequest } from '../../../core/runs.js';
import { type Row, toDigest } from '../../transactional/tables.js';

// Only digests, stamps, base64 and numbers go into the statement's text.

const base64 = (text: string): string => Buffer.from(text).toString('base64');
const json = (rows: readonly object[]): string => (rows.length > 0 ? `'${JSON.stringify(rows)}'` : 'null');

export function runsSql(changeRuns: string, requests: readonly RunRequest[]): string {
  const opens: object[] = [];
  const updates: object[] = [];
  const ends: object[] = [];
  for (const request of requests) {
    const { id, operation } = request;
    if (request.kind === 'open') {
      const { fingerprint, stamp, progress, leaseMs: lease_ms, restMs: rest_ms } = request;
      opens.push({ id, operation, fingerprint, stamp, progress: base64(progress), lease_ms, rest_ms });
    } else if (request.kind === 'update') {
      const { expected, lapsedAt: lapsed_at, stamp, progress, leaseMs: lease_ms, restMs: rest_ms } = request;
      updates.push({ id, expected, lapsed_at, stamp, progress: progress && base64(progress), lease_ms, rest_ms });
    } else if (request.kind === 'finish') {
      const { expected, lapsedAt: lapsed_at, fingerprint, result, keepMs: keep_ms } = request;
      ends.push({ id, expected, lapsed_at, operation, fingerprint, result: result?.toString('base64'), keep_ms });
    } else if (request.kind === 'free') ends.push({ id, expected: request.expected, lapsed_at: request.lapsedAt });
  }
  const [ids, operations] = [requests.map(({ id }) => id), requests.map(({ operation }) => operation)];
  return `select ${changeRuns}('{${ids}}', '{${operations}}', ${json(opens)}, ${json(updates)}, ${json(ends)}) line`;
}

export function readReplies(
  requests: readonly RunRequest[],
  sentAt: number,
  [first, ...rest]: readonly Row[],
): RunReply[] {
  const [now = 0, fence = 0] = String(first?.line).split(' ').map(Number);
  const findings = new Map<Digest, RunFinding>();
  for (const { line } of rest) {
    const [uuid, ...words] = String(line).split(' ');
    const id = toDigest(uuid);
    findings.set(id, toFinding(id, now, words));
  }
  const written: RunReply = { kind: 'written', now, fence, sentAt };
  return requests.map(({ id }) => findings.get(id) ?? written);
}

function toFinding(id: Digest, now: number, [kind, mark = '', content = '', ...times]: string[]): RunFinding {
  if (kind === 'nothing') return { kind, horizon: Number(mark) };
  const bytes = Buffer.from(content, 'base64');
  if (kind === 'record') return { kind, fingerprint: toDigest(mark) || null, result: content ? bytes : null };
  const [startedAt, leasedUntil, dueAt] = times;
  return {
    kind: 'run',
    now,
    id,
    stamp: mark,
    progress: bytes.toString(),
    startedAt: Number(startedAt),
    leasedUntil: Number(leasedUntil),
    dueAt: dueAt ? Number(dueAt) : null,
  };
}
