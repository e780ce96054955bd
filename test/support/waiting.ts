import { setTimeout } from 'node:timers/promises';
import { type Events, subscribe } from 'onceward';
import { onTestFinished } from 'vitest';

export function signal<T = void>() {
  let fire!: (value: T) => void;
  const fired = new Promise<T>((resolve) => {
    fire = resolve;
  });
  return Object.assign(fired, { fire });
}

/** Fires when `arrive` has been called `count` times; `arrive` resolves then too. */
export function meeting(count: number) {
  const everybody = signal();
  let arrived = 0;
  return () => {
    if (++arrived === count) everybody.fire();
    return everybody;
  };
}

/**
 * For state that only a server or another process knows. Resolves once `check` no longer throws. It rests far longer
 * than a check takes, or a costly one would starve what it is waiting for.
 */
export async function eventually<T>(check: () => T | Promise<T>, timeout = 150_000): Promise<T> {
  for (const deadline = performance.now() + timeout; ; ) {
    const startedAt = performance.now();
    try {
      return await check();
    } catch (error) {
      if (performance.now() > deadline) throw error;
      await setTimeout(Math.min(500, 15 + 6 * (performance.now() - startedAt)));
    }
  }
}

/** Collects events until the test ends. `reach(n)` resolves when there are that many. */
export function events<Name extends keyof Events>(name: Name, filter: (event: Events[Name]) => boolean = () => true) {
  const seen: Events[Name][] = [];
  let waiting: { count: number; resolve: () => void }[] = [];
  onTestFinished(
    subscribe(name, (event) => {
      if (!filter(event)) return;
      seen.push(event);
      for (const { count, resolve } of waiting) if (seen.length >= count) resolve();
      waiting = waiting.filter(({ count }) => seen.length < count);
    }),
  );
  const reach = async (count: number) => {
    if (seen.length < count) await new Promise<void>((resolve) => waiting.push({ count, resolve }));
    return seen;
  };
  return { seen, reach };
}

export const range = (count: number) => Array.from({ length: count }, (_, index) => index);

export const coded = (code: string) => ({ name: 'OncewardError', code });
