import type { AsyncResource } from 'node:async_hooks';
import { NoEffect, OncewardError, Rejection } from '../../core/errors.js';
import { snapshot } from '../../core/snapshot.js';
import type { Result } from '../../core/values.js';
import type { Verdict } from '../call.js';
import { CallSignal } from './call-signal.js';
import type { Lease } from './lease.js';
import type { CallContext, ExternalAction, Plan, Values } from './plan.js';
import { idempotencyKeyOf, type Progress } from './progress.js';
import type { Asker } from './site.js';

/** What came of an action. `leavesDoubt`: a call was made, and may have had its effect. */
export type Report = Result | { error: unknown; leavesDoubt: boolean };

export interface Errand {
  readonly plan: Plan;
  readonly lease: Lease;
  readonly progress: Progress;
  readonly input: unknown;
  readonly scope: AsyncResource;
}

/** `signal` is an own property, so that it survives a spread. A getter in a literal would keep all that it sees old. */
class Context implements CallContext {
  static readonly #LAZY_SIGNAL: PropertyDescriptor = {
    enumerable: true,
    get(this: Context): AbortSignal {
      return this.#source.signal;
    },
  };

  readonly idempotencyKey: string;
  readonly fence: number;
  declare readonly signal: AbortSignal;
  readonly #source: CallSignal;

  constructor(idempotencyKey: string, fence: number, source: CallSignal) {
    this.idempotencyKey = idempotencyKey;
    this.fence = fence;
    this.#source = source;
    Object.defineProperty(this, 'signal', Context.#LAZY_SIGNAL);
  }
}

/** Makes the call, or asks the other system about an earlier one. Never rejects. */
export async function callOut(
  { plan, lease, progress, input, scope }: Errand,
  action: ExternalAction,
  values: Values | undefined,
  asker: Asker,
  unknown: (cause: OncewardError) => Verdict,
): Promise<Report | 'not done'> {
  const { call, whenUnknown, timeoutMs, mayReject } = action;
  const ask = progress.doubt && typeof whenUnknown === 'function' ? whenUnknown : undefined;
  const signal = new CallSignal(lease);
  // The lease is kept until the call returns: one that ignores its signal is still on its way.
  let timer =
    timeoutMs &&
    setTimeout(() => {
      const cause = new OncewardError('TIMEOUT', `It was not done after ${timeoutMs} ms`);
      signal.abort(cause);
      timer = setTimeout(() => asker.answer(unknown(cause)), asker.waitMs);
    }, timeoutMs);
  try {
    const context = new Context(idempotencyKeyOf(lease.id, progress, action.name), lease.fence, signal);
    if (values) Object.assign(context, { values });
    if (!ask) return { value: await scope.runInAsyncScope(call, undefined, snapshot(input), context) };
    const answer = await scope.runInAsyncScope(ask, undefined, snapshot(input), context);
    // Anything but a plain yes or no leaves the doubt: a forgotten `return` must not pass for "not done".
    if (answer?.done === true) return { value: answer.value };
    if (answer?.done === false) return 'not done';
    throw new OncewardError('INVALID_OPTION', 'whenUnknown must return { done: true, value } or { done: false }');
  } catch (error) {
    if (error instanceof Rejection && mayReject) return { rejection: error };
    return { error, leavesDoubt: !ask && !(isOwnNoEffect(error, plan) || error instanceof Rejection) };
  } finally {
    signal.end();
    if (timer) clearTimeout(timer);
  }
}

/** The operation that each was first thrown for. */
const noEffects = new WeakMap<NoEffect, number>();

/** One that comes out of another operation, which this call has made on its way, says nothing of what it did before. */
function isOwnNoEffect(error: unknown, { spec }: Plan): boolean {
  if (!(error instanceof NoEffect)) return false;
  if (!noEffects.has(error)) noEffects.set(error, spec.id);
  return noEffects.get(error) === spec.id;
}
