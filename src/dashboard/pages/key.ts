import type { Explanation } from '../../admin/explain.js';
import { maySkip, type UnfinishedRun } from '../../admin/run-catalog.js';
import { tell } from '../../admin/story.js';
import { number } from '../../admin/words.js';
import { type Content, exactly, html } from '../html.js';
import { keyOf, optional, type PageMaker } from '../page.js';
import { badge, card, confirmButton, empty, facts, hidden, keyQuery, notice, postButton } from '../parts.js';
import { parkedTable } from './messages.js';

function search(operations: readonly string[], operation: string | undefined, key: readonly string[]): Content {
  const parts = Array.from({ length: Math.max(3, key.length + 1) }, (_, index) => {
    const label = index === 0 ? 'Key' : `Part ${index + 1}, if it has one`;
    return html`<label>${label}<input name="part" value="${exactly(key[index] ?? '')}" spellcheck="false" ${index === 0 && 'required'}></label>`;
  });
  return html`<form class="card pad row" role="search">${hidden({ page: 'key' })}
    <label>Operation<input name="operation" list="operations" value="${exactly(operation ?? '')}" spellcheck="false" required ${!operation && 'autofocus'}></label>
    <datalist id="operations">${operations.map((name) => html`<option value="${exactly(name)}">`)}</datalist>
    ${parts}<button class="button primary">Find</button>
  </form>`;
}

function resolving(run: UnfinishedRun): Content {
  const subject = { ...keyQuery(run), step: run.step };
  return card(
    'What does the other system say?',
    html`<form class="pad row">${hidden({ page: 'confirm', do: 'done', ...subject })}
      <label>What the call returned, as JSON, if anything<input name="value" spellcheck="false"></label>
      <button class="button">It happened</button>${confirmButton({ do: 'not-done', ...subject }, 'It did not happen')}
    </form>`,
  );
}

export function runButtons(run: UnfinishedRun): Content {
  const { state, isSaga, isUndoing, step, retryAt } = run;
  if (state !== 'waiting') return undefined;
  return [
    retryAt && postButton({ do: 'resume', ...keyQuery(run) }, 'Retry now', ''),
    isSaga && !isUndoing && confirmButton({ do: 'cancel', ...keyQuery(run) }, 'Cancel', 'bad'),
    step !== undefined &&
      maySkip(step, isSaga) &&
      confirmButton({ do: 'skip', ...keyQuery(run), step }, 'Skip the step', 'bad'),
  ];
}

function story(explanation: Explanation): Content {
  const { state, record, run, parked, behind } = explanation;
  const told = tell(explanation);
  const buttons = [
    record && confirmButton({ do: 'forget', ...keyQuery(explanation) }, 'Forget', 'bad'),
    run && runButtons(run),
  ];
  return [
    card(told.headline, facts(told.facts), html`<div class="row">${badge(state)}${buttons}</div>`),
    told.hints.length > 0 && notice('warn', told.hints.join(' ')),
    run?.state === 'unknown' && resolving(run),
    parked.length > 0 && card('Parked for this key', parkedTable(parked)),
    behind.count > 0 && card(`Waiting behind it: ${number(behind.count)}`, parkedTable(behind.first)),
  ];
}

export const findKey: PageMaker = async ({ admin, query }) => {
  const [operation, key] = [optional(query, 'operation'), keyOf(query)];
  const [explanation, { operations }] = await Promise.all([
    operation && key.length > 0 ? admin.explain(operation, key) : undefined,
    admin.history('day'),
  ]);
  return {
    title: 'Find a key',
    lead: 'Press / on any page to come here.',
    section: 'key',
    content: [
      search(
        operations.map((each) => each.operation),
        operation,
        key,
      ),
      explanation
        ? story(explanation)
        : card(
            undefined,
            empty(
              'Was order 7 charged?',
              'Name an operation and a key to see whether it was applied, what is parked for it, and what waits behind it.',
            ),
          ),
    ],
  };
};
