import type { Emitted } from '../../../core/outbox.js';
import { type Closing, type Opening, usesTables } from '../../../core/store.js';
import { SERVER_TIMEOUT_MARGIN_MS } from '../../transactional/backend.js';
import { runsSql } from './runs.js';

// Statements that share a round trip cannot take parameters. Only digests, ids, hex, base64 and numbers go into their text.

type Name = (object: string) => string;

const array = (items: readonly (string | null)[]): string => `'{${items.map(String).join(',')}}'`;
const arrayOrNull = (items: readonly string[]): string => (items.length > 0 ? array(items) : 'null');
/** Quoted, since base64 can spell NULL. */
const base64Item = (bytes: Buffer | null): string | null => bytes && `"${bytes.toString('base64')}"`;

/** A cursor that outlives its transaction is read at the commit. While this one is open, that fails and says why. */
export const forbidCommit = (cursor: string): string =>
  `; declare ${cursor} no scroll cursor with hold for select ('a call with { tx } was still running' || random())::integer`;

/** Follows the statement that begins. */
export function claimSql(name: Name, opening: Opening, isJoined: boolean, waitMs: number): string {
  const sql = opening.patienceMs ? `; set local lock_timeout = ${opening.patienceMs}` : '';
  if (!usesTables(opening)) return sql;
  // Locks are taken in one order everywhere, so that two transactions cannot deadlock on them.
  const claims = opening.claims.toSorted((a, b) => (a.id < b.id ? -1 : 1));
  const ids = array(claims.map(({ id }) => id));
  const fingerprints = array(claims.map(({ fingerprint }) => fingerprint));
  const timeout = isJoined ? null : `'${opening.timeoutMs + SERVER_TIMEOUT_MARGIN_MS}'`;
  return (
    `${sql}; select ${name('claim')}(${opening.operation}, ${ids}, ${fingerprints}, ${arrayOrNull(opening.lanes)}, ` +
    `${arrayOrNull(opening.entities.toSorted())}, ${opening.keepMs}, '${waitMs}', ${timeout}, ${opening.wantsHorizon}) found`
  );
}

export function closingSql(
  name: Name,
  { results, unused, positions, run }: Closing,
  messages: readonly Emitted[],
): string {
  let sql = unused.length > 0 ? `delete from ${name('records')} where id = any (${array(unused)}); ` : '';
  if (results.length > 0) sql += resultsSql(name, results);
  if (positions.length > 0) {
    const ids = array(positions.map(({ gate }) => gate.id));
    const inHex = (field: 'value' | 'first'): string =>
      array(positions.map((position) => Buffer.from(position[field]).toString('hex')));
    const fingerprints = array(positions.map(({ fingerprint }) => fingerprint));
    sql += `select ${name('advance')}(${ids}, ${inHex('value')}, ${inHex('first')}, ${fingerprints}); `;
  }
  if (messages.length > 0) sql += emitSql(name('emit'), messages);
  // Last, since other processes' batches may have to wait from here to the commit.
  return run ? `${sql}${runsSql(name('change_runs'), [run])}; ` : sql;
}

function resultsSql(name: Name, results: Closing['results']): string {
  const [only] = results;
  if (only && results.length === 1)
    return `select ${name('keep')}('${only.id}', '${only.result.toString('base64')}'); `;
  const records = name('records');
  const columns = `${array(results.map(({ id }) => id))}::uuid[], ${array(results.map(({ result }) => base64Item(result)))}::text[]`;
  return `update ${records} r set result = decode(c.result, 'base64') from unnest(${columns}) c (id, result) where r.id = c.id; `;
}

/** A transaction may have the messages of several applications, and the function takes those of one. */
function emitSql(emit: string, messages: readonly Emitted[]): string {
  let sql = '';
  for (const application of [...new Set(messages.map((message) => message.application))].sort()) {
    const fields = emittedFields(messages.filter((message) => message.application === application));
    sql += `select ${emit}('${Buffer.from(application).toString('base64')}', ${array(fields)}); `;
  }
  return sql;
}

function emittedFields(messages: readonly Emitted[]): (string | null)[] {
  const streamOf = (message: Emitted): string => message.stream ?? '';
  // The sort is stable, so each stream keeps its order.
  const inLockOrder = messages.toSorted(
    (a, b) => Number(streamOf(a) > streamOf(b)) - Number(streamOf(a) < streamOf(b)),
  );
  return inLockOrder.flatMap(({ id, stream, topic, extras, body }) => [
    id,
    stream,
    ...[Buffer.from(topic), extras, body].map(base64Item),
  ]);
}

/** Turns each `?` into `$1`, `$2` and so on. */
export function numbered(sql: string): string {
  let count = 0;
  return sql.replace(/"[^"]*"|\?/g, (match) => (match === '?' ? `$${++count}` : match));
}
