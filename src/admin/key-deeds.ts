import { hasCode, messageOf, OncewardError } from '../core/errors.js';
import { CALL } from '../operations/runs/progress.js';
import type { Admin } from './admin.js';
import { type Deed, singleDeed } from './deeds.js';
import { changedSinceAsked } from './faults.js';
import { keyText } from './words.js';

export interface Subject {
  readonly operation: string;
  readonly key: readonly string[];
  readonly step?: string | undefined;
  /** As JSON. */
  readonly value?: string | undefined;
}

const named = ({ operation, key, step }: Subject): string =>
  `${step && step !== CALL ? `'${step}' of ` : ''}${operation} ${keyText(key)}`;

async function parsed(json: string | undefined): Promise<unknown> {
  if (json === undefined) return undefined;
  // No other command needs the parser.
  const { decodeJson } = await import('../core/json.js');
  try {
    return decodeJson(Buffer.from(json));
  } catch (error) {
    throw new OncewardError('INVALID_INPUT', `The value must be JSON, with text in double quotes: ${messageOf(error)}`);
  }
}

const KEY_DEEDS = {
  forget: (admin, subject) =>
    singleDeed(`Forget ${named(subject)}`, 'What it did stays done, and its next copy can do it again.', () =>
      admin.forget(subject.operation, subject.key),
    ),
  async done(admin, subject) {
    const value = await parsed(subject.value);
    return singleDeed(
      `Resolve ${named(subject)} as done, with ${subject.value ?? 'no value'}`,
      'The call is never made again, and its callers get that value. If it did not happen after all, its effect is lost.',
      () => admin.unknown.resolve(subject.operation, subject.key, { done: true, value, step: subject.step }),
    );
  },
  'not-done': (admin, subject) =>
    singleDeed(
      `Resolve ${named(subject)} as not done`,
      'The call can be made again. If the first one happened, or is still on its way, its effect is doubled.',
      () => admin.unknown.resolve(subject.operation, subject.key, { done: false, step: subject.step }),
    ),
  resume: (admin, subject) =>
    singleDeed(`Retry ${named(subject)} now`, undefined, () => admin.runs.retry(subject.operation, subject.key)),
  cancel: (admin, subject) =>
    singleDeed(`Cancel ${named(subject)}`, 'Its finished steps are undone, and the rest never happen.', () =>
      admin.runs.cancel(subject.operation, subject.key),
    ),
  skip: (admin, subject) =>
    singleDeed(
      `Skip ${named(subject)}`,
      'That step never runs. Unless you have done it by hand, its effect is lost.',
      () => admin.runs.skip(subject.operation, subject.key, subject.step as string),
    ),
} satisfies Record<string, (admin: Admin, subject: Subject) => Deed | Promise<Deed>>;

export type KeyAction = keyof typeof KEY_DEEDS;

export const isKeyAction = (name: string): name is KeyAction => Object.hasOwn(KEY_DEEDS, name);

/** Tells the key's present record, run or doubt from any later one. */
async function occasionOf(admin: Admin, { operation, key }: Subject): Promise<string> {
  try {
    const { record, run } = await admin.explain(operation, key);
    return JSON.stringify([record?.at, run?.startedAt, run && 'since' in run && run.since]);
  } catch (error) {
    // Such a record must still be forgettable.
    if (hasCode(error, 'UNREADABLE_VALUE')) return error.code;
    throw error;
  }
}

/** An operator's "it did not happen" is about one call. Said of the next call too, it would double that one's effect. */
export async function keyDeed(admin: Admin, action: KeyAction, subject: Subject): Promise<Deed> {
  const deed = await KEY_DEEDS[action](admin, subject);
  if (!deed.risk) return deed;
  const terms = await occasionOf(admin, subject);
  return {
    ...deed,
    terms,
    async carryOut() {
      if ((await occasionOf(admin, subject)) !== terms) throw changedSinceAsked();
      return deed.carryOut();
    },
  };
}
