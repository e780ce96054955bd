import type { Admin } from '../admin/admin.js';
import { type Deed, type DeedResult, gapDeed, KEY_DEEDS, messagesDeed, pruneDeed } from '../admin/deeds.js';
import type { Box, MessageFilter } from '../admin/filter.js';
import { amount, number, some } from '../admin/words.js';
import { digest } from '../core/digest.js';
import { OncewardError } from '../core/errors.js';
import { invalidOption } from '../core/options.js';
import { type Content, html, type Query } from './html.js';
import { optional, type Page } from './layout.js';
import { card, empty, keyQuery, link, notice, postButton } from './parts.js';

/** So that a request ends soon. The command line has no such limit. */
const MOST_AT_ONCE = 1000;

export function keyOf(query: URLSearchParams): string[] {
  const json = query.get('key');
  if (json === null) return query.getAll('part').filter(Boolean);
  try {
    return [JSON.parse(json)].flat().map(String);
  } catch {
    throw invalidOption('key', 'a JSON array', json);
  }
}

interface Action {
  readonly deed: Deed;
  /** The page to go on to. */
  readonly back: Query;
}

/** `do` names the action, and the rest of the query what it is for. */
export async function actionOf(admin: Admin, query: URLSearchParams): Promise<Action> {
  const name = query.get('do') ?? '';
  const [, box, verb] = /^(parked|outbox)-(retry|discard)$/.exec(name) ?? [];
  if (box) {
    const [consumer, reason, state, until] = ['consumer', 'reason', 'state', 'until'].map((field) =>
      optional(query, field),
    );
    const filter = { consumer, reason, state, until } as MessageFilter;
    const which = query.has('all') ? { filter, most: MOST_AT_ONCE } : { ids: query.getAll('id') };
    const deed = await messagesDeed(admin, box as Box, verb as 'retry' | 'discard', which);
    return { deed, back: { page: box, consumer, reason, state } };
  }
  if (name === 'gap-skip') return { deed: gapDeed(admin, query.get('id') ?? ''), back: { page: 'gaps' } };
  if (name === 'prune') return { deed: pruneDeed(admin), back: { page: 'doctor' } };
  if (!Object.hasOwn(KEY_DEEDS, name)) throw new OncewardError('NOT_FOUND', 'There is no such action.');
  const subject = {
    operation: query.get('operation') ?? '',
    key: keyOf(query),
    step: optional(query, 'step'),
    value: optional(query, 'value'),
  };
  return {
    deed: KEY_DEEDS[name as keyof typeof KEY_DEEDS](admin, subject),
    back: { page: 'key', ...keyQuery(subject) },
  };
}

const termsOf = ({ ids, risk }: Deed): string | undefined => ids && digest(`${ids} ${risk}`);

/** A message can come to match a filter, or become too old, between the question and the answer. */
export function requireAgreed(deed: Deed, query: URLSearchParams): void {
  if (!deed.risk || termsOf(deed) === optional(query, 'agreed')) return;
  throw new OncewardError(
    'BUSY',
    'The messages have changed since you were asked, so nothing was done. Look at them again.',
  );
}

export const confirm: Page = async ({ admin, query }) => {
  const { deed, back } = await actionOf(admin, query);
  const { title, risk, ids } = deed;
  const section = String(back.page);
  if (ids?.length === 0) {
    const content = [
      empty('No message to act on', 'Choose some in the list. Held messages follow by themselves.'),
      html`<footer>${link(back, 'Back', 'button')}</footer>`,
    ];
    return { title: 'Nothing to do', section, content: card(undefined, content) };
  }
  // What arrives from now on is no reason to ask again.
  const agreed: Query = {
    ...Object.fromEntries(query),
    id: query.getAll('id'),
    page: undefined,
    agreed: termsOf(deed),
    until: query.has('all') ? ids?.at(-1) : undefined,
  };
  return {
    title: `${title}?`,
    lead: ids ? `Ids: ${some(ids)}` : '',
    section,
    content: [
      risk ? notice('bad', risk) : notice('', 'This loses nothing and repeats nothing.'),
      ids?.length === MOST_AT_ONCE &&
        html`<p>These are the oldest ${number(MOST_AT_ONCE)}. The command line takes any number.</p>`,
      html`<div class="row">${link(back, 'Back', 'button')}${postButton(agreed, `Yes, ${title.split(' ')[0]?.toLowerCase()}`, risk ? 'primary bad' : 'primary')}</div>`,
    ],
  };
};

export const resultQuery = ({ done, missing, busy }: DeedResult): Query => ({
  done: String(done),
  missing: String(missing.length),
  busy: String(busy.length),
});

/** Only numbers come from the address, so a link cannot put words on the page. */
export function resultNotice(query: URLSearchParams): Content {
  if (!query.has('done')) return undefined;
  const [done = 0, missing = 0, busy = 0] = ['done', 'missing', 'busy'].map((name) => Number(query.get(name)) || 0);
  return notice(missing + busy > 0 ? 'warn' : 'good', [
    done === 1 && missing + busy === 0 ? 'Done. ' : `Done for ${number(done)}. `,
    missing > 0 && `${amount(missing, 'message')} had gone already. `,
    busy > 0 && `${amount(busy, 'message')} may be running or on the way, and stayed.`,
  ]);
}
