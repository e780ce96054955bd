import { expect } from 'vitest';
import type { CallContext, ExternalDefinition, UnfinishedRun, UnknownOutcome } from '../../../index.js';
import type { StoreHarness } from '../harness/harness.js';
import { type Application, type Context, type Entry, type Options, setUp, type TestOperation } from './application.js';
import type { Mode } from './modes.js';
import { eventually } from './waiting.js';

export type ChargeDefinition<Order = Entry> = Partial<ExternalDefinition<Order, unknown, unknown>>;

interface CutOff extends Application {
  mend(): void;
  sparesUncalled(): void;
}

export interface Charges extends Context {
  /** The context of each call. */
  readonly calls: CallContext[];
  charge<Order extends Entry = Entry>(
    definition?: ChargeDefinition<Order>,
    on?: Application,
    name?: string,
  ): TestOperation<Order>;
  unknown(): Promise<UnknownOutcome[]>;
  runs(): Promise<UnfinishedRun[]>;
  noRuns(): Promise<void>;
  /** A replica whose renewals are lost on their way until `mend`, as if it had frozen. */
  cutOff(isCalling?: (id: string) => boolean): CutOff;
}

/** An application with an external operation `charge`, keyed by `id`. */
export async function setUpCharges(
  harness: StoreHarness,
  options: Options = {},
  mode: Mode = 'single',
): Promise<Charges> {
  const context = await setUp(harness, harness.capabilities.transactions ? mode : 'external', options);
  const { once } = context;
  const calls: CallContext[] = [];
  function charge<Order extends Entry>(
    { call = (order) => `receipt ${order.id}`, ...definition }: ChargeDefinition<Order> = {},
    on: Application & Partial<CutOff> = once,
    name = 'charge',
  ): TestOperation<Order> {
    on.sparesUncalled?.();
    return on.external<Order, unknown>(name, {
      key: (order) => order.id,
      whenUnknown: 'hold',
      ...definition,
      call(order, callContext) {
        calls.push(callContext);
        return call(order, callContext);
      },
    }) as TestOperation<Order>;
  }
  const runs = async (): Promise<UnfinishedRun[]> => (await once.admin.runs.list()).items;
  return {
    ...context,
    calls,
    charge,
    runs,
    unknown: async () => (await once.admin.unknown.list()).items,
    noRuns: () => eventually(async () => expect(await runs()).toEqual([])),
    cutOff(isCalling = () => true) {
      const store = context.store();
      const { request } = store.runs;
      let isCut = true;
      // After a slow claim a holder renews before it calls. Were that lost too, a charge would never begin.
      let hasBegun = isCalling;
      const sparesUncalled = (): void => {
        hasBegun = (id) => calls.some(({ idempotencyKey }) => idempotencyKey.startsWith(id.slice(0, 8)));
      };
      store.runs.request = (each) =>
        isCut && each.kind === 'update' && each.progress === null && hasBegun(each.id)
          ? Promise.reject(new Error('cut'))
          : request(each);
      const mend = (): void => {
        isCut = false;
      };
      return Object.assign(context.replica({ store }), { mend, sparesUncalled });
    },
  };
}

export const timesOut = (): Promise<never> => Promise.reject(new Error('socket hang up'));

/** Does each of `behaviours` in turn, and then the last for good. */
export function inTurn<Args extends unknown[]>(
  ...behaviours: ((...args: Args) => unknown)[]
): (...args: Args) => unknown {
  let turn = 0;
  return (...args) => behaviours[Math.min(turn++, behaviours.length - 1)]?.(...args);
}

export const aborted = (signal: AbortSignal): Promise<unknown> =>
  new Promise((resolve) =>
    signal.aborted ? resolve(signal.reason) : signal.addEventListener('abort', () => resolve(signal.reason)),
  );
