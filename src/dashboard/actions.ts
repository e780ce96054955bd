import type { Admin } from '../admin/admin.js';
import { type Deed, type DeedResult, gapDeed, messagesDeed, pruneDeed } from '../admin/deeds.js';
import { changedSinceAsked } from '../admin/faults.js';
import type { Box, MessageFilter } from '../admin/filter.js';
import { isKeyAction, keyDeed } from '../admin/key-deeds.js';
import { amount, number } from '../admin/words.js';
import { digest } from '../core/digest.js';
import { OncewardError } from '../core/errors.js';
import type { Content, Query } from './html.js';
import { keyOf, optional } from './page.js';
import { keyQuery, notice } from './parts.js';

/** So that a request ends soon. The command line has no such limit. */
export const MOST_AT_ONCE = 1000;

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
  if (!isKeyAction(name)) throw new OncewardError('NOT_FOUND', 'There is no such action.');
  const subject = {
    operation: query.get('operation') ?? '',
    key: keyOf(query),
    step: optional(query, 'step'),
    value: optional(query, 'value'),
  };
  return {
    deed: await keyDeed(admin, name, subject),
    back: { page: 'key', ...keyQuery(subject) },
  };
}

/** The question's page puts this into the address that its answer is posted to. */
export const agreementTo = ({ terms }: Deed): string | undefined => terms && digest(terms);

export function requireAgreed(deed: Deed, query: URLSearchParams): void {
  if (deed.risk && agreementTo(deed) !== optional(query, 'agreed')) throw changedSinceAsked();
}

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
