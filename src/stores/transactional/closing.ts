import type { Emitted } from '../../core/outbox.js';
import type { Closing } from '../../core/store.js';
import { writeLockedRun } from './runs/answer.js';
import type { Tables, Value } from './tables.js';

// What a transaction writes last, a statement at a time. PostgreSQL does the same in its functions, in one round trip.

/** Writes all but the results. */
export async function writeClosing(
  tables: Tables,
  { unused, positions, run }: Closing,
  messages: readonly Emitted[],
): Promise<void> {
  if (unused.length > 0) await tables.remove('records', { id: { among: unused } });
  const moved = positions.map(({ gate, value, first, fingerprint }) => ({
    id: gate.id,
    value,
    origin: first,
    fingerprint,
  }));
  if (moved.length > 0) await tables.put('positions', moved);
  if (messages.length > 0) await writeMessages(tables, messages);
  if (run) await writeLockedRun(tables, run);
}

/** A stream's row stays locked until the commit, so its numbers have no gaps and are in commit order. */
async function writeMessages(tables: Tables, messages: readonly Emitted[]): Promise<void> {
  const ids = [...new Set(messages.flatMap(({ stream }) => stream ?? []))].sort();
  await tables.ensure(
    'streams',
    ids.map((id) => ({ id, issued: 0, kept: 0, previous: 0 })),
  );
  const found = await tables.find(
    'streams',
    { id: { among: ids } },
    { columns: ['id', 'issued', 'kept'], lock: 'wait' },
  );
  const streams = new Map(
    found.map(({ id, issued, kept }) => [
      String(id),
      { id: String(id), issued: Number(issued), kept: Number(kept), previous: 0 },
    ]),
  );
  const now = await tables.now();
  const rows = messages.map(({ application, id, topic, stream, extras, body }): Record<string, Value> => {
    const place = streams.get(stream ?? '');
    if (place) Object.assign(place, { previous: place.kept, kept: place.issued + 1, issued: place.issued + 1 });
    const numbers = { sequence: place?.issued ?? null, previous: place?.previous ?? null };
    return {
      application,
      message_id: id,
      topic,
      stream,
      ...numbers,
      extras,
      body,
      created_at: now,
      attempts: 0,
      due_at: null,
    };
  });
  await tables.put('streams', [...streams.values()]);
  await tables.insert('outbox', rows);
}
