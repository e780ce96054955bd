import type { MaybePromise } from '../../core/in-order.js';
import type { Limits } from '../../core/limits.js';
import { type Duration, durationMs, invalidOption, requireFunction } from '../../core/options.js';
import { type Codec, ResultFormat } from '../../core/values.js';
import {
  type Application,
  type HandlerContext,
  type Identity,
  requireFields,
  toFormat,
  toSpec,
} from '../definition.js';
import type { Leased } from './external.js';
import {
  type Action,
  type AtomicAction,
  CALL_FIELDS,
  type CallContext,
  type CallDefinition,
  type Plan,
  resolveLease,
  toExternalAction,
  type Values,
} from './plan.js';
import { undoOf } from './progress.js';

interface WithValues<Earlier> {
  /** The values of the steps that have finished, by name. An `undo` also finds its own step's. */
  readonly values: Earlier;
}

type Handler<Input, Value, Tx, Earlier> = (
  input: Input,
  context: HandlerContext<Tx> & WithValues<Earlier>,
) => MaybePromise<Value>;

interface HandlerDefinition<Input, Value, Tx, Earlier> {
  handle: Handler<Input, Value, Tx, Earlier>;
  /** Default: the saga's. */
  timeout?: Duration | undefined;
}

type Undo<Input, Tx, Earlier> =
  | CallDefinition<Input, unknown, CallContext & WithValues<Earlier>>
  | ([Tx] extends [never] ? never : HandlerDefinition<Input, unknown, Tx, Earlier>);

type With<Earlier, Name extends string, Value> = {
  [Step in keyof Earlier | Name]: Step extends keyof Earlier ? Earlier[Step] : Value;
} & {};

/** Each method returns the steps so far with one more. */
export interface Steps<Input, Tx, Earlier> {
  /** Its writes through `tx` commit together with the run's progress. */
  atomic: [Tx] extends [never]
    ? never
    : <Name extends string, Value = undefined, Stored = unknown>(
        name: Name,
        step: HandlerDefinition<Input, Value, Tx, Earlier> & {
          codec?: Codec<Value, Stored>;
          /** A function stands for `{ handle }`. */
          undo?:
            | Handler<Input, unknown, Tx, With<Earlier, Name, NoInfer<Value>>>
            | Undo<Input, Tx, With<Earlier, Name, NoInfer<Value>>>;
        },
      ) => Steps<Input, Tx, With<Earlier, Name, Value>>;
  external<Name extends string, Value = undefined, Stored = unknown>(
    name: Name,
    step: CallDefinition<Input, Value, CallContext & WithValues<Earlier>> & {
      codec?: Codec<Value, Stored>;
      /** Never a bare function: a refund needs its own `whenUnknown`, or a crash would repeat it. */
      undo?: Undo<Input, Tx, With<Earlier, Name, NoInfer<Value>>>;
    },
  ): Steps<Input, Tx, With<Earlier, Name, Value>>;
}

export interface SagaDefinition<Input, All, Tx = never, Raw = Input>
  extends Omit<Identity<Input, never, Raw, never>, 'codec'>,
    Leased {
  steps: (first: Steps<Input, Tx, Record<never, never>>) => Steps<Input, Tx, All>;
}

interface Setting {
  readonly limits: Limits;
  readonly leaseMs: number;
  readonly timeoutMs: number;
}

type Given = CallDefinition<unknown, unknown> &
  Pick<AtomicAction, 'handle'> & { codec?: Codec<unknown>; undo?: Given | AtomicAction['handle'] };

class StepList {
  readonly actions: readonly Action[];
  readonly codecs: ReadonlyMap<string, Codec<unknown> | undefined>;
  readonly #setting: Setting;

  constructor(setting: Setting, actions: readonly Action[] = [], codecs: StepList['codecs'] = new Map()) {
    this.#setting = setting;
    this.actions = actions;
    this.codecs = codecs;
  }

  atomic(name: string, step: Given): StepList {
    return this.#with('atomic', name, step);
  }

  external(name: string, step: Given): StepList {
    return this.#with('external', name, step);
  }

  #with(kind: Action['kind'], name: string, step: Given): StepList {
    if (typeof name !== 'string' || !/^[a-z][\w-]{0,63}$/i.test(name) || this.codecs.has(name)) {
      throw invalidOption("A step's name", 'unique, and up to 64 letters, digits, _ and -, from a letter', name);
    }
    const action = toAction(this.#setting, kind, name, step, ['codec', 'undo']);
    const undo = step.undo === undefined ? undefined : toUndo(this.#setting, action, step.undo);
    const codecs = new Map(this.codecs).set(name, step.codec);
    return new StepList(this.#setting, [...this.actions, { ...action, undo }], codecs);
  }
}

function toAction(setting: Setting, kind: Action['kind'], name: string, step: Given, more: string[]): Action {
  requireFields(name, step, [...(kind === 'atomic' ? ['handle'] : CALL_FIELDS), 'timeout', ...more]);
  if (kind === 'external') return toExternalAction(setting, name, step);
  const { handle, codec, timeout = setting.timeoutMs } = step;
  requireFunction('handle', handle);
  const format = toFormat(setting.limits, codec);
  return { kind, name, format, mayReject: true, handle, timeoutMs: durationMs('timeout', timeout) };
}

/** Nobody reads an undo's value, so none is stored, and none can fail to be. */
function toUndo(setting: Setting, step: Action, given: NonNullable<Given['undo']>): Action {
  if (typeof given === 'function' && step.kind === 'external') {
    throw invalidOption(`The undo of '${step.name}'`, '{ call, whenUnknown }, or { handle } for writes', given);
  }
  const undo = typeof given === 'function' ? ({ handle: given } as Given) : given;
  const action = toAction(setting, undo?.handle !== undefined ? 'atomic' : 'external', undoOf(step.name), undo, []);
  const format = toFormat(setting.limits, { encode: () => undefined, decode: () => undefined });
  return { ...action, format, mayReject: false };
}

export function sagaPlan(application: Application, name: string, definition: SagaDefinition<unknown, unknown>): Plan {
  const spec = toSpec(application, name, definition, ['steps', 'lease']);
  const leaseMs = resolveLease(definition.lease);
  requireFunction('steps', definition.steps);
  const list: unknown = definition.steps(new StepList({ ...spec, leaseMs }) as never);
  if (!(list instanceof StepList) || list.actions.length === 0) {
    throw invalidOption(`What the steps function of '${name}' returns`, 'its argument with steps added', list);
  }
  const each = (direction: keyof Codec<unknown>) => (values: unknown) =>
    Object.fromEntries(
      Object.entries(values as Values).map(([step, value]) => {
        const codec = list.codecs.get(step);
        return [step, codec && value !== undefined ? codec[direction](value) : value];
      }),
    );
  // Each value is within the limit. Refusing their sum would leave a run that has done everything and cannot end.
  const format = new ResultFormat(
    { ...spec.limits, valueBytes: Infinity },
    { encode: each('encode'), decode: each('decode') },
  );
  return { spec: { ...spec, format }, isSaga: true, leaseMs, steps: list.actions };
}
