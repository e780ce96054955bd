import { OncewardError } from '../../core/errors.js';
import type { MaybePromise } from '../../core/in-order.js';
import type { Limits } from '../../core/limits.js';
import { type Duration, durationMs, invalidOption, requireFunction } from '../../core/options.js';
import type { Codec, ResultFormat } from '../../core/values.js';
import { type HandlerContext, type Spec, toFormat } from '../definition.js';
import { isUndo, type Progress, readValue } from './progress.js';

export interface CallContext {
  /** For the other system's own deduplication: a UUID that is the same on every attempt, in every process. */
  readonly idempotencyKey: string;
  /** Higher on each attempt, so that a system of yours can refuse an older one. */
  readonly fence: number;
  /** Aborts when the lease is lost, or at `timeout`. */
  readonly signal: AbortSignal;
}

export type Answer<Value> =
  { done: false } | (undefined extends Value ? { done: true; value?: Value } : { done: true; value: Value });

export interface CallDefinition<Input, Value, Context = CallContext> {
  /** Throw `Rejection` to refuse for good, or `NoEffect` if nothing can have happened. Any other throw leaves doubt. */
  call: (input: Input, context: Context) => MaybePromise<Value>;
  /** After a crash, a lost lease or a throw: wait for an operator, call again, or ask the other system. */
  whenUnknown: 'hold' | 'retry' | ((input: Input, context: Context) => MaybePromise<Answer<NoInfer<Value>>>);
  /** With `'retry'`: how long the other system remembers an idempotency key. Default: 23 hours. */
  retryWithin?: Duration | undefined;
  /** With a function: how long a call can still be on its way after its holder has gone. Default: one lease. */
  settle?: Duration | undefined;
  /** When `signal` aborts. Default: never, since giving up is what leaves doubt. */
  timeout?: Duration | undefined;
}

export const CALL_FIELDS = ['call', 'whenUnknown', 'retryWithin', 'settle'];

export type Values = Record<string, unknown>;

interface BaseAction {
  readonly name: string;
  readonly format: ResultFormat;
  /** False for what must happen in the end, such as an undo. A `Rejection` from that is a failure, and is retried. */
  readonly mayReject: boolean;
  readonly undo?: Action | undefined;
}

export interface AtomicAction extends BaseAction {
  readonly kind: 'atomic';
  readonly timeoutMs: number;
  handle(input: unknown, context: HandlerContext<unknown> & { values: Values }): unknown;
}

export interface ExternalAction extends BaseAction, Pick<CallDefinition<unknown, unknown>, 'call' | 'whenUnknown'> {
  readonly kind: 'external';
  readonly retryWithinMs: number;
  /** 0 unless `whenUnknown` is a function. */
  readonly settleMs: number;
  readonly timeoutMs: number | undefined;
}

export type Action = AtomicAction | ExternalAction;

/** What an external operation or a saga does. The former is a saga of one call, and perhaps its `record`. */
export interface Plan {
  readonly spec: Spec;
  readonly isSaga: boolean;
  readonly leaseMs: number;
  readonly steps: readonly Action[];
}

/** Whether a process that never saw the call may have to finish it. */
export const keepsInput = ({ isSaga, steps }: Plan): boolean => isSaga || steps.length > 1;

/** A lease is renewed several times over its length, and a shorter one would lapse on any pause. */
const SHORTEST_LEASE_MS = 100;

export function resolveLease(lease: Duration = '10s'): number {
  const leaseMs = durationMs('lease', lease);
  if (leaseMs >= SHORTEST_LEASE_MS) return leaseMs;
  throw invalidOption('lease', `at least ${SHORTEST_LEASE_MS} ms`, lease);
}

export function toExternalAction(
  { limits, leaseMs }: { limits: Limits; leaseMs: number },
  name: string,
  definition: CallDefinition<unknown, unknown> & { codec?: Codec<unknown> | undefined },
): ExternalAction {
  const { call, whenUnknown, retryWithin, settle, timeout, codec } = definition;
  requireFunction('call', call);
  const asks = typeof whenUnknown === 'function';
  if (!asks && whenUnknown !== 'hold' && whenUnknown !== 'retry') {
    throw invalidOption('whenUnknown', "'hold', 'retry' or a function that asks the other system", whenUnknown);
  }
  if (settle !== undefined && !asks) throw invalidOption('With settle, whenUnknown', 'a function', whenUnknown);
  if (retryWithin !== undefined && whenUnknown !== 'retry') {
    throw invalidOption('With retryWithin, whenUnknown', "'retry'", whenUnknown);
  }
  return {
    kind: 'external',
    name,
    format: toFormat(limits, codec),
    mayReject: true,
    call,
    whenUnknown,
    retryWithinMs: durationMs('retryWithin', retryWithin ?? '23h', '1000y'),
    settleMs: asks ? durationMs('settle', settle ?? leaseMs) : 0,
    timeoutMs: timeout === undefined ? undefined : durationMs('timeout', timeout),
  };
}

const actionsByName = new WeakMap<Plan, ReadonlyMap<string, Action>>();

function actionNamed(plan: Plan, name: string): Action | undefined {
  if (!actionsByName.has(plan)) {
    const actions = plan.steps.flatMap((step) => (step.undo ? [step, step.undo] : step));
    actionsByName.set(plan, new Map(actions.map((action) => [action.name, action])));
  }
  return actionsByName.get(plan)?.get(name);
}

/** Steps go by their names, so a renamed one would otherwise run a second time, and a removed one never be undone. */
export function mismatchOf(plan: Plan, { finished, doubt }: Progress): OncewardError | undefined {
  const missing =
    doubt && actionNamed(plan, doubt.action)?.kind !== 'external'
      ? doubt.action
      : finished.find(([name]) => !isUndo(name) && !actionNamed(plan, name))?.[0];
  if (missing === undefined) return undefined;
  return new OncewardError(
    'UNKNOWN_STEP',
    `This run of '${plan.spec.name}' has begun the step '${missing}', which the definition here lacks. Keep a step's name and kind until its runs have ended.`,
  );
}

/** A doubt is settled before anything else, forwards or backwards. Nothing is left if the run has ended. */
export function nextAction(plan: Plan, progress: Progress): Action | undefined {
  if (progress.doubt) return actionNamed(plan, progress.doubt.action);
  const { finished } = progress;
  if (finished.length === 0 && progress.rejection === undefined) return plan.steps[0];
  const done = new Set(finished.map(([name]) => name));
  if (progress.rejection === undefined) return plan.steps.find(({ name }) => !done.has(name));
  const undos = finished.map(([name]) => actionNamed(plan, name)?.undo);
  return undos.findLast((undo) => undo && !done.has(undo.name));
}

/** The doubt about a call goes with the write before it, since a crash would leave no chance to note it. */
export function withNextNoted(plan: Plan, progress: Progress, now: number | undefined): Progress {
  const next = nextAction(plan, progress);
  if (next?.kind !== 'external' || progress.doubt) return progress;
  return { ...progress, doubt: { action: next.name, since: now } };
}

/** Whether a doubt about this action has to wait for an operator. */
export function isHeld({ whenUnknown, retryWithinMs }: ExternalAction, doubtfulForMs: number): boolean {
  return whenUnknown === 'hold' || (whenUnknown === 'retry' && doubtfulForMs >= retryWithinMs);
}

/** Read anew for each action, so that all see the same whether or not the run has moved between processes. */
export function valuesOf(plan: Plan, { finished }: Progress): Values {
  const steps = finished.filter(([name]) => !isUndo(name));
  return Object.fromEntries(
    steps.map(([name, text]) => {
      const { format } = actionNamed(plan, name) as Action;
      return [name, readValue(format, text)];
    }),
  );
}
