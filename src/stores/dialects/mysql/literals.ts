import type { Parameter } from '../../sql/connection.js';

const PLAIN = /^[\w .-]*$/;
const LONGEST_HEX = 1024;

/** Spelt so that neither the connection's character set nor its SQL mode can change the value. */
function literal(value: Parameter): string {
  if (value === null || typeof value === 'number') return String(value);
  if (typeof value === 'string')
    return PLAIN.test(value) ? `'${value}'` : `_utf8mb4 x'${Buffer.from(value).toString('hex')}'`;
  const bytes = Buffer.from(value.buffer, value.byteOffset, value.byteLength);
  return bytes.length > LONGEST_HEX ? `from_base64('${bytes.toString('base64')}')` : `x'${bytes.toString('hex')}'`;
}

/** A prepared statement would cost a round trip more, and stay on the server. */
export function inlined(sql: string, parameters: readonly Parameter[]): string {
  let next = 0;
  return parameters.length === 0
    ? sql
    : sql.replace(/`[^`]*`|\?/g, (match) => (match === '?' ? literal(parameters[next++] ?? null) : match));
}
