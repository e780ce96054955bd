import type { Digest } from '../../../core/digest.js';
import type { Position } from '../../../core/guard.js';
import type { MaybePromise } from '../../../core/in-order.js';
import type { Findings, StoredRecord } from '../../../core/store.js';
import type { Queryable } from '../../sql/connection.js';
import { contention } from './faults.js';

/** Reads what the claim function returns: `record ID FINGERPRINT RESULT`, `position ID FINGERPRINT VALUE FIRST`, `head LANE ID` and `horizon TIME`. */
export function parseFindings(db: Queryable, recordsTable: string, text: string): MaybePromise<Findings> {
  const records = new Map<Digest, StoredRecord>();
  const laneHeads = new Map<Digest, Digest>();
  const positions = new Map<Digest, Position>();
  const large: Digest[] = [];
  let horizon = 0;
  // A uuid without its dashes is a digest.
  for (const line of text.replaceAll('-', '').split(',')) {
    const [kind, subject = '', detail = '', result, first] = line.split(' ');
    if (kind === 'horizon') horizon = Number(subject);
    else if (kind === 'head') laneHeads.set(subject, detail);
    else if (kind === 'position')
      positions.set(subject, { fingerprint: detail || null, value: fromHex(result), first: fromHex(first) });
    else if (result === 'large') large.push(subject);
    else records.set(subject, { fingerprint: detail || null, result: result ? Buffer.from(result, 'hex') : null });
  }
  const findings = { records, laneHeads, positions, horizon };
  if (large.length === 0) return findings;

  const sql = `select replace(id::text, '-', '') as id, replace(fingerprint::text, '-', '') as fingerprint, result
    from ${recordsTable} where id = any (?::text::uuid[])`;
  return db.query(sql, [`{${large.join(',')}}`]).then((rows) => {
    // Taking such a key for unclaimed would run its handler with no record.
    if (rows.length < large.length) throw contention('a record was forgotten while it was being read');
    for (const { id, fingerprint, result } of rows) records.set(String(id), { fingerprint, result } as StoredRecord);
    return findings;
  });
}

function fromHex(hex: string | undefined): string | null {
  return hex ? Buffer.from(hex, 'hex').toString() : null;
}
