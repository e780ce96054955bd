import type { Rehearsal } from '../../core/store.js';
import type { Chores } from './database.js';
import { HELD } from './outbox/relay.js';
import type { Table } from './tables.js';

/** What has happened keeps its time, so that horizons still compare with the timestamps of real messages. */
const DEADLINES: readonly [Table, column: string][] = [
  ['records', 'expires_at'],
  ['runs', 'leased_until'],
  ['runs', 'due_at'],
  ['parked', 'due_at'],
  ['outbox', 'due_at'],
  ['relays', 'leads_until'],
];

export function rehearsal(database: Chores): Rehearsal {
  return {
    advance: (ms) =>
      database.chore({ access: 'write', lock: 'parking' }, async (tables) => {
        for (const [table, column] of DEADLINES) {
          // Nothing looks for a time before the epoch.
          await tables.update(table, { [column]: { atMost: ms } }, { [column]: 1 });
          await tables.update(table, { [column]: { above: ms, atMost: HELD - 1 } }, { [column]: { plus: -ms } });
        }
      }),
    forgetPositions: (among) =>
      database.chore({ access: 'write' }, (tables) => tables.remove('positions', { id: { among } })),
  };
}
