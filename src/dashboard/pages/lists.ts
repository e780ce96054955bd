import type { Admin } from '../../admin/admin.js';
import { type Columns, GAP_COLUMNS, RUN_COLUMNS, UNKNOWN_COLUMNS } from '../../admin/columns.js';
import type { Page, PageQuery } from '../../admin/paging.js';
import type { UnfinishedRun, UnknownOutcome } from '../../admin/run-catalog.js';
import { type Content, html } from '../html.js';
import { optional, PAGE_SIZE, type PageMaker } from '../page.js';
import { card, confirmButton, empty, keyLink, keyQuery, link, pager, table } from '../parts.js';
import { runButtons } from './key.js';

interface List<Item> {
  section: string;
  title: string;
  lead: string;
  nothing: [title: string, text: string];
  read(admin: Admin, query: PageQuery): Promise<Page<Item>>;
  columns: Columns<Item>;
  own: Record<string, (item: Item) => Content>;
  buttons(item: Item): Content;
}

const listPage =
  <Item>({ section, title, lead, nothing, read, columns, own, buttons }: List<Item>): PageMaker =>
  async ({ admin, query }) => {
    const after = optional(query, 'after');
    const { items, next } = await read(admin, { after, limit: PAGE_SIZE });
    const cells = { ...own, ' Actions': (item: Item) => html`<div class="row">${buttons(item)}</div>` };
    const content = [
      items.length > 0 ? table(columns, items, cells) : empty(...nothing),
      pager({ page: section }, after, next),
    ];
    return { section, title, lead, isLive: true, content: card(undefined, content) };
  };

const resolveButton = (run: UnfinishedRun): Content => link({ page: 'key', ...keyQuery(run) }, 'Resolve', 'button');

export const unknown = listPage<UnknownOutcome>({
  section: 'unknown',
  title: 'Unknown outcomes',
  lead: 'Ask the other system about each idempotency key, and resolve the call.',
  nothing: ['No call is in doubt', 'A call to another system that may or may not have happened waits here.'],
  read: (admin, query) => admin.unknown.list(query),
  columns: UNKNOWN_COLUMNS,
  own: { Key: keyLink },
  buttons: resolveButton,
});

export const runs = listPage({
  section: 'runs',
  title: 'Under way',
  lead: 'Sagas and external calls that have begun and not ended.',
  nothing: ['Nothing is under way', 'A saga is listed here from its first step to its last.'],
  read: (admin, query) => admin.runs.list(query),
  columns: RUN_COLUMNS,
  own: { Key: keyLink },
  buttons: (run) => (run.state === 'unknown' ? resolveButton(run) : runButtons(run)),
});

export const gaps = listPage({
  section: 'gaps',
  title: 'Gaps',
  lead: 'Entities whose messages wait for an earlier one. Have that sent again, or skip it.',
  nothing: ['There are no gaps', 'A guarded message that comes before its turn opens one.'],
  read: (admin, query) => admin.gaps.list(query),
  columns: GAP_COLUMNS,
  own: { Id: ({ id }) => link({ page: 'parked-message', id }, `#${id}`) },
  buttons: ({ id, isSkippable }) => isSkippable && confirmButton({ do: 'gap-skip', id }, 'Skip', 'bad'),
});
