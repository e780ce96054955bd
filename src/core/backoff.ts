import { setTimeout } from 'node:timers/promises';

/** Doubles from `firstMs` up to `longestMs`, less up to half, so that those who failed together return apart. */
export function backoffMs(failures: number, firstMs: number, longestMs: number): number {
  return Math.ceil(Math.min(longestMs, firstMs * 2 ** (failures - 1)) * (1 - Math.random() / 2));
}

/** Resolves early, and does not reject, when `signal` aborts. */
export function pause(delayMs: number, signal: AbortSignal, { ref = true } = {}): Promise<void> {
  return setTimeout(delayMs, undefined, { signal, ref }).catch(() => {});
}
