import { OncewardError } from './core/errors.js';
import type { Limits } from './core/limits.js';
import type { Reporter } from './core/reporter.js';
import type { LeaseStore } from './core/store.js';
import type { Tracer } from './core/tracing.js';
import type { AtomicDefinition, HandlerContext, Timing } from './operations/definition.js';
import type { Operation } from './operations/dispatcher.js';
import type { ExternalDefinition } from './operations/runs/external.js';

/** From the registry, since a bundler may give each route its own copy of this package, and all of them one `once`. */
export const INTERNALS: unique symbol = Symbol.for('onceward.internals');

/** What our own subpaths need of a `once`. Their operations may share a name, and limit their values themselves. */
export interface Internals {
  readonly store: LeaseStore;
  readonly limits: Limits;
  readonly reporter: Reporter;
  /** Aborts when the application has closed. */
  readonly closed: AbortSignal;
  readonly tracers: Map<string, Tracer>;
  atomic<Input, Value>(name: string, definition: AtomicDefinition<Input, Value, unknown>): Operation<Input, Value>;
  external<Input, Value>(name: string, definition: ExternalDefinition<Input, Value>): Operation<Input, Value>;
  /** A transaction without a key, in which `work` can emit. */
  transaction<T>(timing: Timing, work: (context: HandlerContext<unknown>) => T): Promise<Awaited<T>>;
}

/** Leaves room for what is put around a key and an input that are each within the application's limits. */
export function widened(limits: Limits): Limits {
  const { keyBytes, inputBytes, inputDepth } = limits;
  return {
    ...limits,
    keyBytes: 3 * keyBytes,
    inputBytes: 2 * inputBytes + 65_536,
    inputDepth: inputDepth + 2,
    valueBytes: Infinity,
  };
}

export function internalsOf(once: object): Internals {
  const internals = (once as { [INTERNALS]?: Internals } | undefined)?.[INTERNALS];
  if (internals) return internals;
  throw new OncewardError('INVALID_OPTION', 'The first argument must be what createOnce() returned.');
}
