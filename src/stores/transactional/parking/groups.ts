import type { ParkedGroup, ParkedQuery, ParkReason } from '../../../core/parking.js';
import { countRows, exactly, type Filter, idsOf, type Row, type Tables } from '../tables.js';

// Operators' questions go through one index, on reason, consumer and id. It has few groups, however many rows.

const IN_GROUPS = ['reason', 'consumer', 'id'];

const inGroup = (application: string, reason: string, consumer: string): Filter => ({
  application,
  reason,
  consumer: exactly(consumer),
});

/** The oldest row of each group, by skipping from one to the next. */
async function firstRows(tables: Tables, application: string): Promise<Row[]> {
  const selection = { columns: ['reason', 'consumer', 'parked_at'], orderBy: IN_GROUPS, limit: 1 };
  const next = async (filter: Filter): Promise<Row | undefined> =>
    (await tables.find('parked', { application, ...filter }, selection))[0];
  const rows: Row[] = [];
  for (let row = await next({}); row; ) {
    const reason = String(row.reason);
    if (reason !== 'discarded') rows.push(row);
    row =
      (await next({ reason, consumer: { above: String(row.consumer) } })) ??
      (await next({ reason: { above: reason } }));
  }
  return rows;
}

export async function readGroups(tables: Tables, application: string): Promise<ParkedGroup[]> {
  const firsts = await firstRows(tables, application);
  const groups: ParkedGroup[] = [];
  for (const consumer of new Set(firsts.map((row) => String(row.consumer)))) {
    const due = await tables.summarize('parked', { application, consumer, due_at: { atLeast: 0 } }, { by: ['reason'] });
    for (const first of firsts.filter((row) => String(row.consumer) === consumer)) {
      const reason = String(first.reason) as ParkReason;
      const count = await countRows(tables, 'parked', inGroup(application, reason, consumer));
      const scheduled = Math.min(count, due.find(({ by }) => by[0] === reason)?.count ?? 0);
      groups.push({ consumer, reason, count, scheduled, since: new Date(Number(first.parked_at)) });
    }
  }
  return groups;
}

/** In rising order. */
export async function findIds(
  tables: Tables,
  application: string,
  query: ParkedQuery & { limit: number },
): Promise<number[]> {
  const { limit, after = 0 } = query;
  const ids: number[] = [];
  for (const row of await firstRows(tables, application)) {
    const [reason, consumer] = [String(row.reason), String(row.consumer)];
    if ((query.reason ?? reason) !== reason || (query.consumer ?? consumer) !== consumer) continue;
    const filter = { ...inGroup(application, reason, consumer), id: { above: Number(after) } };
    ids.push(...idsOf(await tables.find('parked', filter, { columns: ['id'], orderBy: IN_GROUPS, limit })));
  }
  return ids.sort((a, b) => a - b).slice(0, limit);
}
