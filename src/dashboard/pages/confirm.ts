import { number, some } from '../../admin/words.js';
import { actionOf, agreementTo, MOST_AT_ONCE } from '../actions.js';
import { html, type Query } from '../html.js';
import type { PageMaker } from '../page.js';
import { card, empty, link, notice, postButton } from '../parts.js';

export const confirm: PageMaker = async ({ admin, query }) => {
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
  const agreed: Query = {
    // With every value of a repeated field, or the answer would be about something else than the question.
    ...Object.fromEntries([...query.keys()].map((name) => [name, query.getAll(name)])),
    page: undefined,
    agreed: agreementTo(deed),
    // What arrives from now on is no reason to ask again.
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
