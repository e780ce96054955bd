import { setTimeout } from 'node:timers/promises';
import { onTestFinished } from 'vitest';
import { type Events, subscribe } from '../../../index.js';

export type Signal<T = void> = Promise<T> & { fire(value: T): undefined };

export function signal<T = void>(): Signal<T> {
  let fire!: Signal<T>['fire'];
  const fired = new Promise<T>((resolve) => {
    fire = (value) => void resolve(value);
  });
  return Object.assign(fired, { fire });
}

/** Fires when `arrive` has been called `count` times; `arrive` resolves then too. */
export function meeting(count: number): () => Promise<void> {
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

export interface Collected<Event> {
  readonly seen: Event[];
  /** Resolves when there are that many. */
  reach(count: number): Promise<Event[]>;
}

/** Collects events until the test ends. */
export function events<Name extends keyof Events>(
  name: Name,
  filter: (event: Events[Name]) => boolean = () => true,
): Collected<Events[Name]> {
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
  const reach = async (count: number): Promise<Events[Name][]> => {
    if (seen.length < count) await new Promise<void>((resolve) => waiting.push({ count, resolve }));
    return seen;
  };
  return { seen, reach };
}

export const range = (count: number): number[] => Array.from({ length: count }, (_, index) => index);

export const coded = (code: string): { name: string; code: string } => ({ name: 'OncewardError', code });
