import { pause } from '../../core/backoff.js';
import type { Digest } from '../../core/digest.js';
import { codeOf, hasCode } from '../../core/errors.js';
import { Claimant } from './claimant.js';
import { type Asker, look, type Site } from './site.js';

const MOST_IN_HAND = 256;
const REPORT_EVERY_MS = 60_000;
const LONGEST_POLL_MS = 1000;
const SHORTEST_POLL_MS = 10;

const NOBODY: Asker = { isAnswered: false, waitMs: 0, answer: () => {}, storeFails: () => {} };

/** Finishes an operation's runs that nobody holds, until the site stops. Its timer does not keep the process alive. */
export async function recover(site: Site): Promise<void> {
  const { stopping } = site;
  const { spec, leaseMs } = site.plan;
  const pollMs = Math.min(LONGEST_POLL_MS, leaseMs / 2);
  const inHand = new Map<Digest, Promise<void>>();
  const quietUntil = new Map<unknown, number>();

  /** A fault comes up at every look, and is told once in a while. */
  function report(error: unknown): void {
    const kind = codeOf(error);
    if (hasCode(error, 'SCHEMA_MISSING') || performance.now() < (quietUntil.get(kind) ?? 0)) return;
    quietUntil.set(kind, performance.now() + REPORT_EVERY_MS);
    site.reporter.recoveryFailed(spec.name, error);
  }

  async function takeUp(id: Digest): Promise<void> {
    try {
      const verdict = await new Claimant(site, NOBODY, id, undefined).pursue(await look(site, id));
      if (verdict.status === 'failed' && !hasCode(verdict.error, 'UNFINISHED')) throw verdict.error;
    } catch (error) {
      report(error);
      // It is still due, and would otherwise be read again at once while there is a backlog.
      await pause(pollMs, stopping, { ref: false });
    }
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
    } catch (error) {
      report(error);
      delayMs = pollMs;
    }
  }
  await Promise.all(inHand.values());
}
