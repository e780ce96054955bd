import { digest, joinParts } from '../../../core/digest.js';
import {
  COUNTED,
  type CountedSpan,
  type Counts,
  noCounts,
  SPANS,
  type Span,
  startOf,
} from '../../../core/oversight.js';
import type { Tables, Value } from '../tables.js';

function emptyRow(
  application: string,
  name: string,
  span: number,
  now: number,
): Record<string, Value> & { id: string } {
  const starts_at = startOf(span, now);
  const id = digest(joinParts([application, name, String(span), String(starts_at)]));
  return { id, application, name, span, starts_at, ...noCounts() };
}

/** As an operation without a name. */
export const register = (tables: Tables, application: string): Promise<void> =>
  tables.ensure('counts', [emptyRow(application, '', SPANS.ever.ms, 0)]);

/** In one order of rows everywhere, so that two processes cannot deadlock. */
export async function writeCounts(
  tables: Tables,
  application: string,
  byOperation: ReadonlyMap<string, Counts>,
): Promise<void> {
  const now = await tables.now();
  for (const operation of [...byOperation.keys()].sort()) {
    const counts = byOperation.get(operation) as Counts;
    const rows = Object.values(SPANS).map(({ ms }) => emptyRow(application, operation, ms, now));
    await tables.ensure('counts', rows);
    await tables.update(
      'counts',
      { id: { among: rows.map(({ id }) => id) } },
      Object.fromEntries(COUNTED.map((name) => [name, { plus: counts[name] }])),
    );
  }
}

export async function readCounts(tables: Tables, application: string, span: Span): Promise<CountedSpan[]> {
  const { ms, kept } = SPANS[span];
  const filter = { span: ms, starts_at: { atLeast: startOf(ms, await tables.now()) - ms * kept }, application };
  return (await tables.find('counts', filter, { columns: ['name', 'starts_at', ...COUNTED] })).map((row) => ({
    operation: String(row.name),
    startsAt: Number(row.starts_at),
    ...(Object.fromEntries(COUNTED.map((name) => [name, Number(row[name])])) as Counts),
  }));
}

export async function forgetOldCounts(tables: Tables): Promise<void> {
  for (const { ms, kept } of [SPANS.minute, SPANS.hour])
    await tables.remove('counts', { span: ms, starts_at: { atMost: (await tables.now()) - ms * (kept + 1) } });
}
