import { hasCode } from '../core/errors.js';
import type { Admin } from './admin.js';
import { type AnyMessage, type Box, type MessageFilter, matching } from './filter.js';
import { amount } from './words.js';

// A deed is an action of the command line or the dashboard, with what an operator must be told before it.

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
  /** What it was seen to concern. An operator's yes does not hold for a deed with other terms. */
  readonly terms?: string;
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
  function choose(message: AnyMessage): void {
    // Held messages follow by themselves.
    if (action === 'retry' && message.state === 'held') return;
    if ('reason' in message && message.reason === 'too-old') tooOld++;
    ids.push(message.id);
  }
  if ('ids' in which) {
    for (const id of new Set(which.ids)) {
      const message = await admin[box].show(id);
      if (message) choose(message);
      else ids.push(id);
    }
  } else {
    for await (const message of matching(admin, box, which.filter, onProgress)) {
      choose(message);
      if (ids.length === which.most) break;
    }
  }
  // Discarding starts at the back, or what a message held back would run before its own turn to be discarded.
  const inTurn = ids.toSorted((a, b) => (action === 'retry' ? 1 : -1) * (Number(a) - Number(b)));
  const repeating = `${amount(tooOld, 'message')} may have run already, before the records that are kept. A retry runs it again.`;
  return {
    title: `${action === 'retry' ? 'Retry' : 'Discard'} ${amount(ids.length, box === 'parked' ? 'parked message' : 'outgoing message')}`,
    risk: action === 'discard' ? DISCARDING[box] : tooOld > 0 ? repeating : undefined,
    ids,
    // A message can come to match a filter, or become too old, between the question and the answer.
    terms: `${ids} ${tooOld}`,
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

export const singleDeed = (title: string, risk: string | undefined, work: () => Promise<void>): Deed => ({
  title,
  risk,
  carryOut: () => work().then(() => ({ done: 1, missing: [], busy: [] })),
});

export const gapDeed = (admin: Admin, id: string): Deed =>
  singleDeed(`Skip gap ${id}`, 'The missing messages never run, even if they still come.', () => admin.gaps.skip(id));

export const pruneDeed = (admin: Admin): Deed => ({
  title: 'Forget all expired records',
  risk: 'A late copy of one of their keys then runs again, unless its timestamp shows that it is too old.',
  carryOut: async (onProgress) => ({ done: (await admin.prune({ onProgress })).records, missing: [], busy: [] }),
});
