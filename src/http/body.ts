import { MIMEType } from 'node:util';
import { digest } from '../core/digest.js';
import { decodeJson } from '../core/json.js';

/** The bytes where they are to be had, and otherwise what a parser has made of them. */
export type Body = { bytes: Buffer; type: string | undefined } | { bytes?: undefined; parsed: unknown };

const JSON_TYPE = /^[^;]*[/+]json\s*(?:;|$)/i;
/** A form with more counts by its bytes, boundary and all. */
const MOST_PARTS = 10_000;
const MULTIPART = /^\s*multipart\//i;

export const isJson = (type: string | undefined): boolean => JSON_TYPE.test(type ?? '');
export const isMultipart = (type: string | undefined): boolean => MULTIPART.test(type ?? '');

/** Stored format: what is fingerprinted of a body. JSON gives the same whether or not a parser has had it. */
export function contentOf(body: Body): unknown[] {
  if (!body.bytes) return ['value', body.parsed];
  const { bytes, type = '' } = body;
  if (bytes.byteLength === 0) return [];
  try {
    if (isJson(type)) return ['value', decodeJson(bytes)];
    const boundary = isMultipart(type) && new MIMEType(type).params.get('boundary');
    const parts = boundary ? `\r\n${bytes.toString('latin1')}`.split(`\r\n--${boundary}`, MOST_PARTS + 1) : undefined;
    if (parts && parts.length <= MOST_PARTS) return ['parts', ...parts.map(digest)];
  } catch {
    // It is not what its type says, or is compressed. Refusing it is for the application.
  }
  return ['bytes', type.split(';')[0]?.trim().toLowerCase(), digest(bytes)];
}
