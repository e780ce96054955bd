import type { Columns } from '../admin/columns.js';
import type { Subject } from '../admin/key-deeds.js';
import { type Facts, keyText, number } from '../admin/words.js';
import { type Content, entriesOf, exactly, type Html, href, html, lines, type Query } from './html.js';

// The pieces that pages are made of.

const TONES: Record<string, string> = {
  ...Object.fromEntries(['parked', 'unknown', 'failing', 'problem'].map((state) => [state, 'bad'])),
  ...Object.fromEntries(['retrying', 'waiting', 'rejected', 'warning'].map((state) => [state, 'warn'])),
  ...Object.fromEntries(['applied', 'running', 'ok'].map((state) => [state, 'good'])),
};

export const badge = (state: string): Html => html`<span class="badge ${TONES[state]}">${state}</span>`;

export const link = (query: Query, text: Content, kind = ''): Html =>
  html`<a class="${kind}" href="${href(query)}">${text}</a>`;

/** As JSON, since a form would change the line breaks in a key. */
export const keyQuery = ({ operation, key }: Subject): Query => ({ operation, key: JSON.stringify(key) });

export const keyLink = ({
  operation,
  key,
}: {
  operation?: string | undefined;
  key?: readonly string[] | undefined;
}): Content => operation && key && link({ page: 'key', ...keyQuery({ operation, key }) }, keyText(key), 'mono');

export const hidden = (query: Query): Content =>
  entriesOf(query).map(([name, value]) => html`<input type="hidden" name="${name}" value="${exactly(value)}">`);

/** The form has no fields, so no body parser of the application's can get in the way. */
export const postButton = (query: Query, label: string, kind: string): Html =>
  html`<form method="post" enctype="text/plain" action="${href(query)}"><button class="button ${kind}">${label}</button></form>`;

export const confirmButton = (query: Query, label: string, kind = ''): Html =>
  link({ page: 'confirm', ...query }, label, `button ${kind}`);

export const card = (title: string | undefined, content: Content, aside?: Content): Html =>
  html`<section class="card">${title !== undefined && html`<header><h2>${title}</h2>${aside}</header>`}${content}</section>`;

export const empty = (title: string, text: string): Html =>
  html`<div class="empty"><strong>${title}</strong><p>${text}</p></div>`;

export const notice = (tone: string, content: Content): Html =>
  html`<div class="notice ${tone}" role="${tone === 'bad' ? 'alert' : 'status'}">${content}</div>`;

export const facts = (all: Facts): Html =>
  html`<dl>${all.map(([label, value]) => value && html`<dt>${label}</dt><dd>${lines(value)}</dd>`)}</dl>`;

const CELL_KINDS: Record<string, string> = {
  Why: 'why',
  Key: 'wrap',
  Entity: 'wrap',
  Finding: 'prose',
  Finished: 'prose',
  'Idempotency key': 'mono',
};

/** `own` gives columns other content, or adds some. A heading that starts with a space is only read out. */
export function table<Item>(
  columns: Columns<Item>,
  items: readonly Item[],
  own: Record<string, (item: Item) => Content> = {},
): Html {
  const all = Object.entries<(item: Item) => Content>({ ...columns, ...own });
  const kindOf = (heading: string): string | undefined =>
    items[0] !== undefined && typeof columns[heading]?.(items[0]) === 'number' ? 'number' : CELL_KINDS[heading];
  const cell = (heading: string, content: Content): Content => {
    if (heading === 'State' || heading === 'Level') return badge(String(content));
    if (heading === 'Why') return html`<span>${String(content).slice(0, 300)}</span>`;
    return typeof content === 'number' ? number(content) : content;
  };
  const head = all.map(
    ([heading]) =>
      html`<th scope="col" class="${kindOf(heading)}">${heading.startsWith(' ') ? html`<span class="unseen">${heading}</span>` : heading}</th>`,
  );
  const rows = items.map(
    (item) =>
      html`<tr>${all.map(([heading, read]) => html`<td class="${kindOf(heading)}">${cell(heading, read(item))}</td>`)}</tr>`,
  );
  return html`<div class="scroll"><table><thead><tr>${head}</tr></thead><tbody>${rows}</tbody></table></div>`;
}

export const tabs = (label: string, choices: [text: Content, query: Query, isCurrent: boolean][]): Html =>
  html`<nav class="tabs" aria-label="${label}">${choices.map(
    ([text, query, isCurrent]) => html`<a href="${href(query)}" aria-current="${String(isCurrent)}">${text}</a>`,
  )}</nav>`;

export const pager = (query: Query, after: string | undefined, next: string | undefined): Content =>
  (after ?? next) !== undefined &&
  html`<footer>${after && link(query, 'First page', 'button')}${next && link({ ...query, after: next }, 'Next page', 'button')}</footer>`;
