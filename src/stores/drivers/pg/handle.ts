import type { PoolClient } from 'pg';
import type { Guard } from '../../sql/driver.js';
import { misuse } from '../../sql/faults.js';

interface QueryLike {
  text?: string;
  submit?: unknown;
  callback?: unknown;
}

function refuseOwnership(): never {
  throw misuse('tx is only lent to the handler. Do not release, end or reconnect it.');
}

/** The client as handlers see it: the same, except that `guard` is asked before each query. */
export function guardedClient(client: PoolClient, guard: Guard): PoolClient {
  function query(...args: unknown[]): unknown {
    const statement = args[0] as string | QueryLike | undefined;
    const config = typeof statement === 'string' ? { text: statement } : statement;
    try {
      guard.admit(config?.text);
    } catch (error) {
      // The refusal arrives the way that the query's own error would.
      const callback = args.findLast((arg) => typeof arg === 'function') ?? config?.callback;
      if (typeof callback === 'function') return process.nextTick(callback, error);
      if (config?.submit) throw error;
      return Promise.reject(error);
    }
    return Reflect.apply(client.query, client, args);
  }
  return new Proxy(client, {
    get(target, property): unknown {
      if (property === 'query') return query;
      if (property === 'release' || property === 'end' || property === 'connect') return refuseOwnership;
      return Reflect.get(target, property);
    },
  });
}
