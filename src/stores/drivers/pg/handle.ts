import type { PoolClient } from 'pg';
import { GUARD, type Guard } from '../../transactional/driver.js';
import { refuse, refuseOwnership, type Send, textOf } from '../lending.js';

/** The client as handlers see it: the same, except that `guard` is asked before each query. */
export function guardedClient(client: PoolClient, send: Send, guard: Guard): PoolClient {
  function query(...args: unknown[]): unknown {
    try {
      const text = textOf(args);
      guard.admit(text);
      if (text) guard.running(text);
    } catch (error) {
      return refuse(args, error);
    }
    return send(...args);
  }
  return new Proxy(client, {
    get(target, property): unknown {
      if (property === 'query') return query;
      if (property === GUARD) return guard;
      if (property === 'release' || property === 'end' || property === 'connect') return refuseOwnership;
      return Reflect.get(target, property);
    },
  });
}
