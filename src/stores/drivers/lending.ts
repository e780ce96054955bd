import { inUse, misuse } from '../transactional/faults.js';
import { controlsTransaction } from '../transactional/transaction-control.js';

// For clients whose `query` takes text or a config, and gives a promise or takes a callback.

/** A client's own method, bound to it. */
export type Send = (...args: unknown[]) => unknown;

interface QueryLike {
  text?: string;
  sql?: string;
  submit?: unknown;
  callback?: unknown;
}

const configOf = ([statement]: unknown[]): QueryLike | undefined =>
  typeof statement === 'string' ? { text: statement } : (statement as QueryLike | undefined);

export function textOf(args: unknown[]): string | undefined {
  const config = configOf(args);
  return config?.text ?? config?.sql;
}

export const callbackOf = (args: unknown[]): unknown =>
  args.findLast((arg) => typeof arg === 'function') ?? configOf(args)?.callback;

/** A refusal arrives the way that the query's own error would. */
export function refuse(args: unknown[], error: unknown): unknown {
  const callback = callbackOf(args);
  if (typeof callback === 'function') return process.nextTick(callback, error);
  if (configOf(args)?.submit) throw error;
  return Promise.reject(error);
}

export function refuseOwnership(): never {
  throw misuse('tx is only lent to the handler. Do not release, end or reconnect it.');
}

/** Puts `replacement` in place of a method until the returned function is called. */
export function override(object: object, method: string, replacement: unknown): () => void {
  const own = Object.getOwnPropertyDescriptor(object, method);
  Object.defineProperty(object, method, { value: replacement, configurable: true, writable: true });
  return () => void (own ? Object.defineProperty(object, method, own) : Reflect.deleteProperty(object, method));
}

/**
 * Keeps the caller off its own client until the returned function is called. When one of several concurrent calls
 * fails, the caller's ROLLBACK comes while the others still run, and their later writes would commit by themselves.
 * So whatever ends a transaction or a savepoint waits, and anything else is refused.
 */
export function reserveClient(client: object, methods: Readonly<Record<string, Send>>): () => void {
  const waiting: (() => void)[] = [];
  const restores = Object.entries(methods).map(([method, send]) =>
    override(client, method, (...args: unknown[]): unknown => {
      const text = textOf(args) ?? '';
      if (!controlsTransaction(text) && !/^\s*(?:rollback|release)\b/i.test(text)) return refuse(args, inUse());
      if (callbackOf(args)) return void waiting.push(() => send(...args));
      return new Promise((resolve) => waiting.push(() => resolve(send(...args))));
    }),
  );
  return () => {
    for (const step of [...restores, ...waiting]) step();
  };
}
