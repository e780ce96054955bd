import { pause } from '../../core/backoff.js';
import type { Digest } from '../../core/digest.js';
import { hasCode } from '../../core/errors.js';
import { Claimant } from './claimant.js';
import { type Asker, look, type Site } from './site.js';

const MOST_IN_HAND = 64;
const LONGEST_POLL_MS = 1000;
const SHORTEST_POLL_MS = 10;

const NOBODY: Asker = { isAnswered: false, waitMs: 0, answer: () => {}, storeFails: () => {} };

/** Finishes an operation's runs that nobody holds, until the site stops. Its timer does not keep the process alive. */
export async function recover(site: Site): Promise<void> {
  const { stopping } = site;
  const { spec, leaseMs } = site.plan;
  const pollMs = Math.min(LONGEST_POLL_MS, leaseMs / 2);
  const inHand = new Map<Digest, Promise<void>>();
  let isFailing = false;

  async function takeUp(id: Digest): Promise<void> {
    const found = await look(site, id).catch(() => undefined);
    if (found) await new Claimant(site, NOBODY, id, undefined).pursue(found);
    inHand.delete(id);
  }

  /** Returns how long until the next look. */
  async function takeUpDue(): Promise<number> {
    const upcoming = await site.store.runs.upcoming(spec.id, 4 * MOST_IN_HAND);
    const due = upcoming.filter(({ id, inMs }) => inMs <= 0 && !inHand.has(id));
    const taken = stopping.aborted ? [] : due.slice(0, MOST_IN_HAND - inHand.size);
    for (const { id } of taken) inHand.set(id, takeUp(id));
    const nextMs = Math.min(pollMs, upcoming.find(({ inMs }) => inMs > 0)?.inMs ?? Infinity);
    if (taken.length === due.length) return Math.max(SHORTEST_POLL_MS, nextMs);
    await Promise.race([...inHand.values(), pause(pollMs, stopping, { ref: false })]);
    return SHORTEST_POLL_MS;
  }

  for (let delayMs = SHORTEST_POLL_MS; ; ) {
    await pause(delayMs, stopping, { ref: false });
    if (stopping.aborted) break;
    try {
      delayMs = await takeUpDue();
      isFailing = false;
    } catch (error) {
      if (!isFailing && !hasCode(error, 'SCHEMA_MISSING')) site.reporter.recoveryFailed(spec.name, error);
      [delayMs, isFailing] = [pollMs, true];
    }
  }
  await Promise.all(inHand.values());
}
