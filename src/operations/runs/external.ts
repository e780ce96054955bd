import { type Duration, requireFunction } from '../../core/options.js';
import { type Application, type HandlerContext, type Identity, toFormat, toSpec } from '../definition.js';
import { type Action, CALL_FIELDS, type CallDefinition, type Plan, resolveLease, toExternalAction } from './plan.js';
import { CALL, RECORD } from './progress.js';

export interface Leased {
  /** How long a holder that has gone silent keeps the key. It is renewed while the work goes on. Default: 10 s. */
  lease?: Duration | undefined;
}

export interface ExternalDefinition<Input, Value, Tx = never, Raw = Input, Stored = unknown>
  extends Omit<Identity<Input, Value, Raw, Stored>, 'timeout'>,
    CallDefinition<Input, Value>,
    Leased {
  /** Writes that commit together with the key's record. If it fails, the value is kept and only this runs again. */
  record?: [Tx] extends [never] ? never : (value: NoInfer<Value>, input: Input, context: HandlerContext<Tx>) => unknown;
}

export function externalPlan(
  application: Application,
  name: string,
  definition: ExternalDefinition<unknown, unknown, unknown>,
): Plan {
  // Its `timeout` is the call's. A `record` has the application's.
  const spec = toSpec(application, name, definition && { ...definition, timeout: undefined }, [
    ...CALL_FIELDS,
    ...['codec', 'lease', 'record'],
  ]);
  const { limits, timeoutMs } = spec;
  const { record, lease } = definition;
  const leaseMs = resolveLease(lease);
  const steps: Action[] = [toExternalAction({ limits, leaseMs }, CALL, definition)];
  if (record !== undefined) {
    requireFunction('record', record);
    steps.push({
      kind: 'atomic',
      name: RECORD,
      format: toFormat(limits, undefined),
      mayReject: false,
      timeoutMs,
      handle: async (input, { values, ...context }) => void (await record(values[CALL], input, context)),
    });
  }
  return { spec, isSaga: false, leaseMs, steps };
}
