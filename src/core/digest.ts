import { type Hash, hash } from 'node:crypto';

/** The first 128 bits of a SHA-256, as 32 hex digits. Stores may put these into SQL text as they are. */
export type Digest = string;

const DIGITS = 32;

export function digest(data: string | Uint8Array): Digest {
  return hash('sha256', data, 'hex').slice(0, DIGITS);
}

/** For data that a SHA-256 has been given in pieces. */
export const finishDigest = (sha256: Hash): Digest => sha256.digest('hex').slice(0, DIGITS);

/** Joins texts so that no two lists give the same result. Lengths count UTF-16 code units. */
export function joinParts(parts: readonly string[]): string {
  let joined = '';
  for (const part of parts) joined += `${part.length}:${part}`;
  return joined;
}
