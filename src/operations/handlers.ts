import type { Digest } from '../core/digest.js';
import { type Emit, toEmitted } from '../core/emit.js';
import { OncewardError } from '../core/errors.js';
import { snapshot } from '../core/snapshot.js';
import type { Transaction } from '../core/store.js';
import type { Written } from '../core/values.js';
import type { Call } from './call.js';
import type { AtomicSpec, HandlerContext, Spec } from './definition.js';

/** Runs the user's handler for the calls of one transaction, and collects what it returns. */
export class Handlers<C extends Call> {
  readonly written = new Map<Digest, Written>();
  /** The call that a throw would be due to. */
  running: C | undefined;
  readonly #spec: AtomicSpec;

  constructor(spec: AtomicSpec) {
    this.#spec = spec;
  }

  /** One after another: inside a transaction, row locks would not keep two handlers apart. */
  async run(transaction: Transaction<unknown>, calls: readonly C[]): Promise<void> {
    const { definition, format } = this.#spec;
    if (definition.handleBatch && calls.length > 0) await this.#runBatch(transaction, calls);
    for (const call of definition.handle ? calls : []) {
      this.running = call;
      const value = await lendTo(this.#spec, transaction, (context) =>
        call.subject.scope.runInAsyncScope(() => definition.handle?.(snapshot(call.subject.input), context)),
      );
      this.written.set(call.subject.id, format.write({ value }));
    }
    this.running = undefined;
  }

  async #runBatch(transaction: Transaction<unknown>, calls: readonly C[]): Promise<void> {
    const { definition, format, name } = this.#spec;
    if (calls.length === 1) this.running = calls[0];
    const inputs = calls.map((call) => snapshot(call.subject.input));
    const values: unknown = await lendTo(this.#spec, transaction, (context) =>
      this.#spec.scope.runInAsyncScope(() => definition.handleBatch?.(inputs, context)),
    );
    if (values !== undefined && !(Array.isArray(values) && values.length === calls.length)) {
      throw new OncewardError(
        'UNSTORABLE_VALUE',
        `handleBatch of '${name}' must return nothing, or an array with one value for each of its ${calls.length} inputs.`,
      );
    }
    for (const [index, call] of calls.entries()) {
      this.running = call;
      this.written.set(call.subject.id, format.write({ value: values?.[index] }));
    }
  }
}

export function lendTo<T>(
  { application, messageLimits: limits }: Pick<Spec, 'application' | 'messageLimits'>,
  transaction: Transaction<unknown>,
  handler: (context: HandlerContext<unknown>) => T,
): Promise<Awaited<T>> {
  return transaction.lend((tx, add) => {
    const emit: Emit = (topic, payload, options) => {
      const message = toEmitted({ application, limits }, topic, payload, options);
      add(message);
      return message.id;
    };
    return handler({ tx, emit });
  });
}
