import type { IterableItem, Once, Operation } from 'onceward';

export interface Context {
  once: Once<unknown>;
  size: number;
  /** Runs the built command on the same tables, and gives its JSON. */
  command(...args: string[]): Promise<unknown>;
  /** Only this part of a case counts. */
  timed<T>(work: () => Promise<T>): Promise<T>;
}

export interface Case {
  unit: string;
  usual: number;
  /** What it takes of the store. A case that needs `nothing` of its own runs on PostgreSQL alone. */
  needs: 'nothing' | 'leases' | 'transactions';
  /** Throws if the result is wrong. */
  run(context: Context): Promise<void>;
}

export type Cases = Record<string, Case>;

export const each = (unit: string, usual: number, needs: Case['needs'], run: Case['run']): Case => ({
  unit,
  usual,
  needs,
  run,
});

export const times = <T>(count: number, make: (n: number) => T): T[] =>
  Array.from({ length: count }, (_, n) => make(n));

/** Keeps 32 in flight. */
export async function inTurns(count: number, work: (n: number) => Promise<unknown>): Promise<void> {
  let next = 0;
  await Promise.all(
    times(32, async () => {
      while (next < count) await work(next++);
    }),
  );
}

export const byId = ({ id }: { id: number }): number => id;

/** Consumes until the bodies run out. A message that fails is parked at once. */
export async function drain<Input>(
  once: Once<unknown>,
  operation: Operation<Input, unknown, never, unknown>,
  bodies: unknown[],
): Promise<void> {
  const items = bodies.map((body): IterableItem => ({ body, redelivered: false }));
  await (await once.consume(items, operation, { retry: { attempts: 1 } })).done;
}
