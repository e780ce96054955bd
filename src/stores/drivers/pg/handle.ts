import type { PoolClient } from 'pg';
import { GUARD, type Guard } from '../../sql/driver.js';
import { inUse, misuse } from '../../sql/faults.js';
import { controlsTransaction } from '../../sql/transaction-control.js';

/** A client's own `query`, bound to it. */
export type Send = (...args: unknown[]) => unknown;

interface QueryLike {
  text?: string;
  submit?: unknown;
  callback?: unknown;
}

function configOf([statement]: unknown[]): QueryLike | undefined {
  return typeof statement === 'string' ? { text: statement } : (statement as QueryLike | undefined);
}

/** A refusal arrives the way that the query's own error would. */
function refuse(args: unknown[], error: unknown): unknown {
  const callback = args.findLast((arg) => typeof arg === 'function') ?? configOf(args)?.callback;
  if (typeof callback === 'function') return process.nextTick(callback, error);
  if (configOf(args)?.submit) throw error;
  return Promise.reject(error);
}

function refuseOwnership(): never {
  throw misuse('tx is only lent to the handler. Do not release, end or reconnect it.');
}

/** The client as handlers see it: the same, except that `guard` is asked before each query. */
export function guardedClient(client: PoolClient, send: Send, guard: Guard): PoolClient {
  function query(...args: unknown[]): unknown {
    try {
      const text = configOf(args)?.text;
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

/**
 * Keeps the caller off its own client until the returned function is called. When one of several concurrent calls
 * fails, the caller's ROLLBACK comes while the others still run, and their later writes would commit by themselves.
 * So whatever ends a transaction or a savepoint waits, and anything else is refused.
 */
export function reserveClient(client: PoolClient, send: Send): () => void {
  const own = Object.getOwnPropertyDescriptor(client, 'query');
  const waiting: (() => void)[] = [];
  function query(...args: unknown[]): unknown {
    const text = configOf(args)?.text ?? '';
    if (!controlsTransaction(text) && !/^\s*(?:rollback|release)\b/i.test(text)) return refuse(args, inUse());
    return new Promise((resolve) => waiting.push(() => resolve(send(...args))));
  }
  Object.defineProperty(client, 'query', { value: query, configurable: true, writable: true });
  return () => {
    if (own) Object.defineProperty(client, 'query', own);
    else Reflect.deleteProperty(client, 'query');
    for (const resume of waiting) resume();
  };
}
