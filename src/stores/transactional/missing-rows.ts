import { type Digest, digest, joinParts } from '../../core/digest.js';
import type { Column, Gate } from '../../core/guard.js';

/**
 * A row of the application's that does not exist cannot be locked, so its first writers take turns on this name.
 * It is equal for the spellings of an id that a database may take for one, such as `7` and `007`, and may be for others.
 */
export function missingRowName({ table }: Column, { entity: [id = ''] }: Gate): Digest {
  const loosely = id
    .normalize('NFKD')
    .toLowerCase()
    .replace(/\.0+$/, '')
    .replace(/[^\p{L}\p{N}]/gu, '')
    .replace(/^0+/, '');
  return digest(joinParts([table, loosely]));
}
