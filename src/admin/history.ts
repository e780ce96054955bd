import { invalidOption } from '../core/options.js';
import { addCounts, type Counts, noCounts, type Oversight, SPANS, startOf } from '../core/oversight.js';

const PERIODS = {
  hour: { span: 'minute', length: 60 },
  day: { span: 'hour', length: 24 },
  week: { span: 'hour', length: 168 },
} as const;

export type Period = keyof typeof PERIODS;

export interface OperationHistory {
  operation: string;
  total: Counts;
  /** One for each step, oldest first. The last is still being counted. */
  steps: Counts[];
}

export interface History {
  from: Date;
  /** The store's clock. */
  until: Date;
  stepMs: number;
  /** Those with calls in the period, by name. */
  operations: OperationHistory[];
}

export async function readHistory(oversight: Oversight, application: string, period: Period): Promise<History> {
  if (!Object.hasOwn(PERIODS, period)) throw invalidOption('The period', "'hour', 'day' or 'week'", period);
  const { span, length } = PERIODS[period];
  const stepMs = SPANS[span].ms;
  const { now, spans } = await oversight.counted(application, span);
  const from = startOf(stepMs, now) - (length - 1) * stepMs;
  const operations = new Map<string, OperationHistory>();
  for (const counted of spans) {
    const { operation, startsAt } = counted;
    if (startsAt < from || startsAt > now) continue;
    const history = operations.get(operation) ?? {
      operation,
      total: noCounts(),
      steps: Array.from({ length }, noCounts),
    };
    operations.set(operation, history);
    addCounts(history.total, counted);
    addCounts(history.steps[(startsAt - from) / stepMs] as Counts, counted);
  }
  const byName = [...operations.values()].sort((a, b) => (a.operation < b.operation ? -1 : 1));
  return { from: new Date(from), until: new Date(now), stepMs, operations: byName };
}
