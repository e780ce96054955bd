import { GROUP_COLUMNS } from '../../admin/columns.js';
import { standstills } from '../../admin/doctor.js';
import type { Period } from '../../admin/history.js';
import { isUnrelayed, type Status, unsent } from '../../admin/status.js';
import { amount, duration, number, timestamp } from '../../admin/words.js';
import { chart } from '../chart.js';
import { type Content, href, html } from '../html.js';
import { optional, type PageMaker } from '../page.js';
import { card, empty, link, notice, table, tabs } from '../parts.js';

const PERIODS: [Period, string][] = [
  ['hour', 'Hour'],
  ['day', 'Day'],
  ['week', 'Week'],
];

function tiles({ parked, runs, outbox }: Status): Content {
  const tile = (page: string, label: string, value: string, isBad: boolean, note: string): Content =>
    html`<a class="card tile ${isBad && 'bad'}" href="${href({ page })}">${label}<b>${value}</b>${note}</a>`;
  const atLeast = (count: number): string => number(count) + (runs.isPartial ? '+' : '');
  return html`<div class="tiles">${[
    tile(
      'parked',
      'Parked messages',
      number(parked.parked),
      parked.parked > 0,
      `${number(parked.retrying)} retrying, ${number(parked.held + parked.early)} waiting`,
    ),
    tile(
      'unknown',
      'Unknown outcomes',
      atLeast(runs.unknown),
      runs.unknown > 0,
      runs.unknown > 0 ? 'Ask the other system' : 'No call is in doubt',
    ),
    tile(
      'runs',
      'Sagas and calls under way',
      atLeast(runs.running + runs.waiting),
      runs.stuck > 0,
      `${number(runs.waiting)} waiting to go on`,
    ),
    outbox &&
      tile(
        'outbox',
        'Outbox lag',
        unsent(outbox) > 0 ? duration(outbox.lagMs) : 'None',
        outbox.failing > 0 || isUnrelayed(outbox),
        `${number(unsent(outbox))} unsent, ${outbox.failing > 0 ? `${number(outbox.failing)} refused` : `${amount(outbox.relays, 'relay')} running`}`,
      ),
  ]}</div>`;
}

export const overview: PageMaker = async ({ admin, query, status: reading }) => {
  const period = (optional(query, 'period') ?? 'hour') as Period;
  const [status, history] = await Promise.all([reading, admin.history(period)]);
  const charts = history.operations.map((each) => card(each.operation, chart(history, each)));
  const { groups } = status.parked;
  return {
    title: 'Overview',
    lead: `${status.needsAttention ? 'Something needs you' : 'Nothing needs you'}, as of ${timestamp(status.at)}.`,
    section: 'overview',
    isLive: true,
    content: [
      standstills(status).map((text) => notice('warn', text)),
      tiles(status),
      html`<div class="row spread"><h2>Calls by the ${period === 'hour' ? 'minute' : 'hour'}, in UTC</h2>${tabs(
        'Period',
        PERIODS.map(([value, label]) => [label, { page: 'overview', period: value }, value === period]),
      )}</div>`,
      charts.length > 0
        ? html`<div class="charts">${charts}</div>`
        : card(
            undefined,
            empty(`No calls in the last ${period}`, 'Each operation gets a chart within seconds of its first call.'),
          ),
      groups.length > 0 &&
        card(
          'Messages in the store',
          table(GROUP_COLUMNS, groups, {
            Reason: ({ consumer, reason }) => link({ page: 'parked', consumer, reason }, reason),
          }),
        ),
    ],
  };
};
