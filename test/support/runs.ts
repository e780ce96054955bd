import { expect } from 'vitest';
import { setUp } from './databases.js';
import { eventually } from './waiting.js';

/** An application with an external operation `charge`, keyed by `id`. `calls` has the context of each call. */
export async function setUpCharges(harness, options = {}) {
  const context = await setUp(harness, harness.capabilities.transactions ? 'single' : 'external', options);
  const { once } = context;
  const calls = [];
  function charge({ call = (order) => `receipt ${order.id}`, ...definition } = {}, on = once, name = 'charge') {
    on.sparesUncalled?.();
    return on.external(name, {
      key: (order) => order.id,
      whenUnknown: 'hold',
      ...definition,
      call(order, callContext) {
        calls.push(callContext);
        return call(order, callContext);
      },
    });
  }
  const unknown = async () => (await once.admin.unknown.list()).items;
  const runs = async () => (await once.admin.runs.list()).items;
  return {
    ...context,
    calls,
    charge,
    unknown,
    runs,
    noRuns: () => eventually(async () => expect(await runs()).toEqual([])),
    /** A replica whose renewals are lost on their way until `mend`, as if it had frozen. */
    cutOff(isCalling = (_id) => true) {
      const store = context.store();
      const { request } = store.runs;
      let isCut = true;
      // After a slow claim a holder renews before it calls. Were that lost too, a charge would never begin.
      let hasBegun = isCalling;
      const sparesUncalled = () => {
        hasBegun = (id) => calls.some(({ idempotencyKey }) => idempotencyKey.startsWith(id.slice(0, 8)));
      };
      store.runs.request = (each) =>
        isCut && each.kind === 'update' && each.progress === null && hasBegun(each.id)
          ? Promise.reject(new Error('cut'))
          : request(each);
      const mend = () => {
        isCut = false;
      };
      return Object.assign(context.replica({ store }), { mend, sparesUncalled });
    },
  };
}

export const timesOut = () => Promise.reject(new Error('socket hang up'));

/** Does each of `behaviours` in turn, and then the last for good. */
export function inTurn(...behaviours) {
  let turn = 0;
  return (...args) => behaviours[Math.min(turn++, behaviours.length - 1)](...args);
}

export const aborted = (signal) =>
  new Promise((resolve) =>
    signal.aborted ? resolve(signal.reason) : signal.addEventListener('abort', () => resolve(signal.reason)),
  );
