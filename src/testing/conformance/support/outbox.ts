import { expect } from 'vitest';
import type { SendFunction } from '../../../index.js';
import type { StoreHarness } from '../harness/harness.js';
import { type Options, setUp } from './application.js';
import type { Mode } from './modes.js';
import { eventually } from './waiting.js';

type Sent = Parameters<SendFunction>[0];

/** `sent` has what the sink took; it refuses the payloads in `refusing`. */
export async function setUpOutbox(harness: StoreHarness, mode?: Mode, options?: Options) {
  const context = await setUp(harness, mode, options);
  const sent: Sent[] = [];
  const refusing = new Set();
  async function sink(message: Sent): Promise<void> {
    await new Promise(setImmediate);
    if (refusing.has(message.payload)) throw new Error(`no room \0 for ${message.payload}`);
    sent.push(message);
  }
  const unsent = async () => (await context.once.admin.outbox.list({ limit: 1000 })).items;
  return {
    ...context,
    sent,
    sink,
    refusing,
    unsent,
    payloads: (prefix = '') =>
      sent.map(({ payload }) => payload).filter((payload) => String(payload).startsWith(prefix)),
    drained: () => eventually(async () => expect(await context.count('onceward_outbox')).toBe(0)),
    /** `a1` is the first of the orderBy value `a`. */
    publish: (...names: string[]) =>
      Promise.all(names.map((name) => context.once.publish('t', name, { key: name, orderBy: name.charAt(0) }))),
  };
}

export const numberOf = ({ headers }: Sent): number => Number(headers['onceward-sequence']);
