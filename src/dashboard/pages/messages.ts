import { type Columns, OUTBOX_COLUMNS, PARKED_COLUMNS } from '../../admin/columns.js';
import { noSuchMessage } from '../../admin/faults.js';
import type { AnyMessage, Box } from '../../admin/filter.js';
import type { Page } from '../../admin/paging.js';
import { OUTBOX_STATES, unsent } from '../../admin/status.js';
import { messageFacts, messageTexts } from '../../admin/story.js';
import { amount, duration, number } from '../../admin/words.js';
import type { OutboxCensus, OutboxMessage } from '../../core/outbox.js';
import type { ParkedMessage, ParkReason } from '../../core/parking.js';
import { type Content, html, lines, type Query } from '../html.js';
import { optional, PAGE_SIZE, type PageMaker } from '../page.js';
import {
  card,
  confirmButton,
  empty,
  facts,
  hidden,
  keyLink,
  keyQuery,
  link,
  pager,
  postButton,
  table,
  tabs,
} from '../parts.js';

const idLink =
  (box: Box) =>
  ({ id }: AnyMessage): Content =>
    link({ page: `${box}-message`, id }, `#${id}`);

export const parkedTable = (messages: readonly ParkedMessage[]): Content =>
  table(PARKED_COLUMNS, messages, { Id: idLink('parked'), Key: keyLink });

function list(
  box: Box,
  columns: Columns<never>,
  filter: Query,
  after: string | undefined,
  { items, next }: Page<AnyMessage>,
): Content {
  const choice = ({ id }: AnyMessage): Content =>
    html`<input type="checkbox" name="id" value="${id}" aria-label="Choose message ${id}">`;
  const own = {
    ' Chosen': choice,
    Id: idLink(box),
    ...(box === 'parked' && { Key: keyLink as (message: AnyMessage) => Content }),
  };
  return html`<form class="card">${hidden({ page: 'confirm' })}
    <header>
      <div class="row">
        <input type="checkbox" id="every" aria-label="Choose all on this page">
        <button class="button" name="do" value="${box}-retry">Retry chosen</button>
        <button class="button bad" name="do" value="${box}-discard">Discard chosen</button>
      </div>
      <div class="row">
        ${confirmButton({ do: `${box}-retry`, all: 'yes', ...filter }, 'Retry all matching')}
        ${confirmButton({ do: `${box}-discard`, all: 'yes', ...filter }, 'Discard all matching', 'bad')}
      </div>
    </header>
    ${table({ ' Chosen': () => '', ...(columns as Columns<AnyMessage>) }, items, own)}${pager({ page: box, ...filter }, after, next)}
  </form>`;
}

const counted = (label: string, count: number): Content => html`${label} <span class="quiet">${number(count)}</span>`;

export const parked: PageMaker = async ({ admin, query, status }) => {
  const filter = { consumer: optional(query, 'consumer'), reason: optional(query, 'reason') as ParkReason | undefined };
  const after = optional(query, 'after');
  const found = await admin.parked.list({ ...filter, after, limit: PAGE_SIZE });
  const { groups } = (await status).parked;
  function choices(field: 'reason' | 'consumer', other: 'reason' | 'consumer'): Content {
    const counts = new Map<string | undefined, number>([
      [undefined, 0],
      [filter[field], 0],
    ]);
    for (const group of groups) {
      if ((filter[other] ?? group[other]) !== group[other]) continue;
      for (const value of [undefined, group[field]]) counts.set(value, (counts.get(value) ?? 0) + group.count);
    }
    if (counts.size <= 2 && !filter[field]) return undefined;
    const sorted = [...counts].sort(([a = ''], [b = '']) => (a < b ? -1 : 1));
    return tabs(
      `Filter by ${field}`,
      sorted.map(([value, count]) => [
        counted(value ?? `Any ${field}`, count),
        { page: 'parked', ...filter, [field]: value },
        value === filter[field],
      ]),
    );
  }
  const nothing =
    groups.length > 0
      ? empty('No message matches', 'They may have run since.')
      : empty('Nothing is parked', 'A message that fails, or cannot be read, waits here with its payload and error.');
  return {
    title: 'Parked messages',
    lead: 'Oldest first. Only those in the state “parked” need you.',
    section: 'parked',
    isLive: true,
    content: [
      choices('reason', 'consumer'),
      choices('consumer', 'reason'),
      found.items.length > 0 ? list('parked', PARKED_COLUMNS, filter, after, found) : card(undefined, nothing),
    ],
  };
};

export const outbox: PageMaker = async ({ admin, query, status }) => {
  const [state, after] = [optional(query, 'state') as OutboxMessage['state'] | undefined, optional(query, 'after')];
  const found = await admin.outbox.list({ state, after, limit: PAGE_SIZE });
  // A store without an outbox has refused the list.
  const census = (await status).outbox as OutboxCensus;
  const { lagMs, relays } = census;
  return {
    title: 'Outbox',
    lead: `${lagMs > 0 ? `The oldest unsent message is ${duration(lagMs)} old, with ` : ''}${amount(relays, 'relay')} running.`,
    section: 'outbox',
    isLive: true,
    content: [
      tabs(
        'Filter by state',
        [undefined, ...OUTBOX_STATES].map((value) => [
          value ? counted(value, census[value]) : counted('Any state', unsent(census)),
          { page: 'outbox', state: value },
          value === state,
        ]),
      ),
      found.items.length > 0
        ? list('outbox', OUTBOX_COLUMNS, { state }, after, found)
        : card(
            undefined,
            empty(
              state ? 'No message matches' : 'Everything has been sent',
              'An emitted message waits here until its broker has confirmed it.',
            ),
          ),
    ],
  };
};

export const message =
  (box: Box): PageMaker =>
  async ({ admin, query }) => {
    const id = query.get('id') ?? '';
    const found = await admin[box].show(id);
    if (!found) throw noSuchMessage(id);
    const { reason, heldBy, operation, key } = found as Partial<ParkedMessage>;
    const retry = { do: `${box}-retry`, id };
    return {
      title: `${box === 'parked' ? 'Parked' : 'Outgoing'} message ${id}`,
      section: box,
      aside: [
        heldBy && link({ page: 'parked-message', id: heldBy }, `Go to message ${heldBy}`, 'button'),
        operation && key && link({ page: 'key', ...keyQuery({ operation, key }) }, 'Explain its key', 'button'),
        confirmButton({ do: `${box}-discard`, id }, 'Discard', 'bad'),
        found.state !== 'held' &&
          (reason === 'too-old' ? confirmButton(retry, 'Retry', 'primary') : postButton(retry, 'Retry', 'primary')),
      ],
      content: [
        card(undefined, facts(messageFacts(found))),
        messageTexts(found).map(([title, text]) => text && card(title, html`<pre tabindex="0">${lines(text)}</pre>`)),
      ],
    };
  };
