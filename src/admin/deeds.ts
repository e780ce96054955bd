import { hasCode, messageOf, OncewardError } from '../core/errors.js';
import { decodeJson } from '../core/json.js';
import { CALL } from '../operations/runs/progress.js';
import type { Admin } from './admin.js';
import { type Box, type Chosen, type MessageFilter, matching } from './filter.js';
import { amount, keyText } from './words.js';

// Each action of the command line and the dashboard, with what an operator must be told before it.

export interface DeedResult {
  done: number;
  /** Ids that were gone by then. */
  missing: string[];
  /** Ids that were running, and have been left alone. */
  busy: string[];
}

export interface Deed {
  /** An imperative, without a full stop. */
  readonly title: string;
  /** Set if it can lose a message or repeat an effect. */
  readonly risk: string | undefined;
  /** The messages that it is for. */
  readonly ids?: readonly string[];
  carryOut(onProgress?: (count: number) => void): Promise<DeedResult>;
}

const DISCARDING: Record<Box, string> = {
  parked:
    'A discarded message is gone for good, and those that it held back then run. It undoes nothing, and stops no saga or call that has begun, so explain its key before you do its work by hand.',
  outbox:
    'A discarded message is gone for good, and its consumers may never hear of it. One that was tried may have arrived all the same.',
};

/** For the ids, or else for at most `most` of the messages that match now. */
export async function messagesDeed(
  admin: Admin,
  box: Box,
  action: 'retry' | 'discard',
  which: { ids: readonly string[] } | { filter: MessageFilter; most?: number },
  onProgress?: (count: number) => void,
): Promise<Deed> {
  const ids: string[] = [];
  let tooOld = 0;
  const choose = (message: Chosen): number => {
    // Those follow by themselves.
    if (action === 'retry' && message.state === 'held') return ids.length;
    if ('reason' in message && message.reason === 'too-old') tooOld++;
    return ids.push(message.id);
  };
  if ('ids' in which) {
    for (const id of new Set(which.ids)) {
      const message = await admin[box].show(id);
      if (message) choose(message);
      else ids.push(id);
    }
  } else {
    for await (const message of matching(admin, box, which.filter, onProgress)) {
      if (choose(message) === which.most) break;
    }
  }
  // Discarding starts at the back, or what a message held back would run before its own turn to be discarded.
  const inTurn = ids.toSorted((a, b) => (action === 'retry' ? 1 : -1) * (Number(a) - Number(b)));
  const repeating = `${amount(tooOld, 'message')} may have run already, before the records that are kept. A retry runs it again.`;
  return {
    title: `${action === 'retry' ? 'Retry' : 'Discard'} ${amount(ids.length, box === 'parked' ? 'parked message' : 'outgoing message')}`,
    risk: action === 'discard' ? DISCARDING[box] : tooOld > 0 ? repeating : undefined,
    ids,
    async carryOut(onDone) {
      const result: DeedResult = { done: 0, missing: [], busy: [] };
      for (const [index, id] of inTurn.entries()) {
        try {
          await admin[box][action](id);
          result.done++;
        } catch (error) {
          if (!hasCode(error, 'NOT_FOUND', 'BUSY')) throw error;
          (error.code === 'BUSY' ? result.busy : result.missing).push(id);
        }
        onDone?.(index + 1);
      }
      return result;
    },
  };
}

const deed = (title: string, risk: string | undefined, work: () => Promise<void>): Deed => ({
  title,
  risk,
  carryOut: () => work().then(() => ({ done: 1, missing: [], busy: [] })),
});

export interface Subject {
  readonly operation: string;
  readonly key: readonly string[];
  readonly step?: string | undefined;
  /** As JSON. */
  readonly value?: string | undefined;
}

const named = ({ operation, key, step }: Subject): string =>
  `${step && step !== CALL ? `'${step}' of ` : ''}${operation} ${keyText(key)}`;

function parsed(json: string | undefined): unknown {
  try {
    return json === undefined ? undefined : decodeJson(Buffer.from(json));
  } catch (error) {
    throw new OncewardError('INVALID_INPUT', `The value must be JSON, with text in double quotes: ${messageOf(error)}`);
  }
}

export const KEY_DEEDS = {
  forget: (admin, subject) =>
    deed(`Forget ${named(subject)}`, 'What it did stays done, and its next copy can do it again.', () =>
      admin.forget(subject.operation, subject.key),
    ),
  done(admin, subject) {
    const value = parsed(subject.value);
    return deed(
      `Resolve ${named(subject)} as done, with ${subject.value ?? 'no value'}`,
      'The call is never made again, and its callers get that value. If it did not happen after all, its effect is lost.',
      () => admin.unknown.resolve(subject.operation, subject.key, { done: true, value, step: subject.step }),
    );
  },
  'not-done': (admin, subject) =>
    deed(
      `Resolve ${named(subject)} as not done`,
      'The call can be made again. If the first one happened, or is still on its way, its effect is doubled.',
      () => admin.unknown.resolve(subject.operation, subject.key, { done: false, step: subject.step }),
    ),
  resume: (admin, subject) =>
    deed(`Retry ${named(subject)} now`, undefined, () => admin.runs.retry(subject.operation, subject.key)),
  cancel: (admin, subject) =>
    deed(`Cancel ${named(subject)}`, 'Its finished steps are undone, and the rest never happen.', () =>
      admin.runs.cancel(subject.operation, subject.key),
    ),
  skip: (admin, subject) =>
    deed(`Skip ${named(subject)}`, 'That step never runs. Unless you have done it by hand, its effect is lost.', () =>
      admin.runs.skip(subject.operation, subject.key, subject.step as string),
    ),
} satisfies Record<string, (admin: Admin, subject: Subject) => Deed>;

export const gapDeed = (admin: Admin, id: string): Deed =>
  deed(`Skip gap ${id}`, 'The missing messages never run, even if they still come.', () => admin.gaps.skip(id));

export const pruneDeed = (admin: Admin): Deed => ({
  title: 'Forget all expired records',
  risk: 'A late copy of one of their keys then runs again, unless its timestamp shows that it is too old.',
  carryOut: async (onProgress) => ({ done: (await admin.prune({ onProgress })).records, missing: [], busy: [] }),
});
