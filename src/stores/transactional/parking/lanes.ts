import type { Digest } from '../../../core/digest.js';
import { type Tables, toDigest } from '../tables.js';

const IN_LANE = { by: 'lane', orderBy: ['place', 'id'] } as const;

/** Takes any values of the column `lane`, nulls and repeats included. */
const distinct = (lanes: readonly unknown[]): string[] => [
  ...new Set(lanes.filter((lane) => typeof lane === 'string')),
];

/** The id of the first message in each lane that has one. */
export async function headIds(tables: Tables, lanes: readonly unknown[]): Promise<Map<unknown, number>> {
  const heads = await tables.firsts('parked', distinct(lanes), { ...IN_LANE, column: 'id' });
  return new Map(Array.from(heads, ([lane, id]) => [lane, Number(id)]));
}

export async function headRecordIds(tables: Tables, lanes: readonly Digest[]): Promise<Map<Digest, Digest>> {
  const heads = await tables.firsts('parked', distinct(lanes), { ...IN_LANE, column: 'record_id' });
  return new Map(Array.from(heads, ([lane, id]) => [lane, toDigest(id)]));
}

/** Returns a function for the place behind each lane's last message. */
export async function laneEnds(
  tables: Tables,
  lanes: readonly unknown[],
): Promise<(lane: Digest | undefined) => number> {
  const lasts = await tables.firsts('parked', distinct(lanes), { ...IN_LANE, column: 'place', isDescending: true });
  return (lane) => Number(lasts.get(lane ?? '') ?? -1) + 1;
}

/** A held message that has become the first of its lane is due at once. */
export async function promoteHeads(tables: Tables, touched: readonly unknown[]): Promise<void> {
  const heads = [...(await headIds(tables, touched)).values()];
  if (heads.length === 0) return;
  await tables.update('parked', { id: { among: heads }, reason: 'held', due_at: null }, { due_at: await tables.now() });
}
