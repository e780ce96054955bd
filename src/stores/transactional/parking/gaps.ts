import type { Gap } from '../../../core/parking.js';
import { readJson } from '../json-columns.js';
import { gateOf, readPositions } from '../positions.js';
import type { Row, Tables } from '../tables.js';
import { findIds } from './groups.js';

const PAGE = 1000;

/** The entities with early messages, each under the id of the message that is first to wait. */
export async function listGaps(tables: Tables, application: string, after: number, limit: number): Promise<Gap[]> {
  const waitingLike = ({ consumer, awaits }: Row) => ({
    application,
    consumer: String(consumer),
    awaits: String(awaits),
    reason: 'early',
  });
  const firstOfEntity = new Map<string, Row | undefined>();
  const firsts: Row[] = [];
  for (let reached: number | undefined = after; reached !== undefined && firsts.length < limit; ) {
    const among: number[] = await findIds(tables, application, {
      reason: 'early',
      after: String(reached),
      limit: PAGE,
    });
    const page = await tables.find(
      'parked',
      { id: { among }, awaits: { not: null } },
      { columns: ['id', 'consumer', 'awaits'], orderBy: ['id'] },
    );
    for (const row of page) {
      if (firsts.length === limit) break;
      const entity = `${row.awaits} ${row.consumer}`;
      if (!firstOfEntity.has(entity)) {
        const selection = {
          columns: ['id', 'consumer', 'awaits', 'detail', 'gate'],
          orderBy: ['turn', 'id'],
          limit: 1,
        };
        firstOfEntity.set(entity, (await tables.find('parked', waitingLike(row), selection))[0]);
      }
      const first = firstOfEntity.get(entity);
      if (first && first.id === row.id) firsts.push(first);
    }
    reached = among.length < PAGE ? undefined : among.at(-1);
  }

  const positions = await readPositions(tables, firsts.map(gateOf));
  const gaps: Gap[] = [];
  for (const row of firsts) {
    const { id, entity, rule } = gateOf(row);
    const [summary] = await tables.summarize('parked', waitingLike(row), { least: 'parked_at' });
    if (!summary) continue;
    gaps.push({
      id: String(row.id),
      consumer: String(row.consumer),
      operation: String(readJson<{ operation: string }>(row.detail)?.operation),
      entity,
      position: positions.get(id)?.value ?? undefined,
      needs: rule.kind === 'transition' ? rule.from : [rule.kind === 'sequence' ? rule.previous : rule.number],
      isSkippable: rule.kind === 'sequence',
      waiting: summary.count,
      since: new Date(summary.least),
    });
  }
  return gaps;
}
