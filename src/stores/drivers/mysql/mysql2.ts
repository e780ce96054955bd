import { type EventEmitter, errorMonitor } from 'node:events';
import type { Store } from '../../../core/store.js';
import type { ServerOptions } from '../../sql/dialect.js';
import { GUARD, type Guard } from '../../transactional/driver.js';
import { misuse, notInTransaction } from '../../transactional/faults.js';
import { refuseOwnership, type Send, textOf } from '../lending.js';
import type { ClientPool } from '../pooled.js';
import type { Turnstile, Wire } from './connection.js';
import { storeOnMysql } from './store.js';

/** mysql2's connection with callbacks, which its promises and the ORMs all rest on. */
export interface Mysql2Client extends EventEmitter {
  readonly config: { typeCast?: unknown };
  readonly stream: { destroy(): void };
  query: Send;
  execute: Send;
  prepare: Send;
  promise(): object;
  release(): void;
  destroy(): void;
}

interface Mysql2Pool {
  readonly config: { connectionLimit: number };
  readonly _connectionQueue: { length: number };
  readonly _allConnections: { toArray(): Mysql2Client[] };
  getConnection(callback: (error: unknown, client: Mysql2Client) => void): void;
}

type Reply = [result: unknown, fields: unknown];

/** For a pool without a limit. */
const CAPACITY = 10;
const OWNERS_METHODS: readonly unknown[] = ['release', 'end', 'destroy', 'close', 'connect', 'changeUser', 'reset'];

/** The pool with callbacks, if `given` is that or its wrapper with promises. */
export function findMysql2Pool(given: unknown): Mysql2Pool | undefined {
  const pool = ((given as { pool?: unknown } | undefined)?.pool ?? given) as Mysql2Pool | undefined;
  return pool?._connectionQueue ? pool : undefined;
}

/** The connection with callbacks, if `given` is its wrapper with promises. */
export const clientBeneath = (given: object): Mysql2Client =>
  ('connection' in given ? given.connection : given) as Mysql2Client;

export function hangUp(client: Mysql2Client): void {
  // By itself it would only stop writing, and wait for a running statement.
  client.on('error', () => {}).destroy();
  client.stream.destroy();
}

export function mysql2Pool(pool: Mysql2Pool): ClientPool<Mysql2Client> {
  return {
    identity: pool,
    capacity: pool.config.connectionLimit || CAPACITY,
    get waiting() {
      return pool._connectionQueue.length;
    },
    acquire: (take) =>
      new Promise((resolve, reject) => {
        pool.getConnection((error, client) => {
          if (error) reject(error);
          else resolve(take(client, (discard) => (discard ? hangUp(client) : client.release())));
        });
      }),
  };
}

export const storeOnMysql2 = (pool: ClientPool<Mysql2Client>, options: ServerOptions): Store<Mysql2Client> =>
  storeOnMysql(pool, wireOf, options);

const ask = (send: Send, args: unknown[]): Promise<Reply> =>
  new Promise((resolve, reject) => {
    send(...args, (error: unknown, result: unknown, fields: unknown) =>
      error ? reject(error) : resolve([result, fields]),
    );
  });

/** A reply with fields is rows, whose columns may have any name. */
const statusOf = ([result, fields]: Reply): number | undefined =>
  fields ? undefined : ((Array.isArray(result) ? result.at(-1) : result) as { serverStatus?: number })?.serverStatus;

function wireOf(client: Mysql2Client): Wire<Mysql2Client> {
  if (!client.stream || typeof client.execute !== 'function') throw notInTransaction();
  const methods = { query: client.query.bind(client), execute: client.execute.bind(client) };
  // A function of the application's gives way only to another function.
  const typeCast = typeof client.config.typeCast === 'function' ? (_: unknown, next: () => unknown) => next() : true;
  return {
    client,
    methods,
    async send(sql) {
      // mysql2 is slow to copy options, and only rows need them.
      const [result] = await ask(
        methods.query,
        /^\(?select\b/.test(sql)
          ? [{ sql, typeCast, rowsAsArray: false, nestTables: false, namedPlaceholders: false }]
          : [sql, []],
      );
      if (Array.isArray(result)) return result;
      const { affectedRows, serverStatus } = result as { affectedRows: number; serverStatus: number };
      return { affectedRows, status: serverStatus };
    },
    handle: (guard, turnstile) => guardedClient(client, methods, guard, turnstile),
  };
}

function guardedClient(
  client: Mysql2Client,
  methods: Record<'query' | 'execute', Send>,
  guard: Guard,
  turnstile: Turnstile,
): Mysql2Client {
  function guarded(send: Send, args: unknown[]): unknown {
    const sql = textOf(args) ?? '';
    const at = args.findIndex((arg) => typeof arg === 'function');
    if (at < 0) return stream(send, args, sql);
    const callback = args[at] as Send;
    (async () => turnstile.pass(guard, sql, () => ask(send, args.slice(0, at)), statusOf))().then(
      (reply) => callback(null, ...reply),
      callback,
    );
    return undefined;
  }

  /** Its caller needs the emitter at once, so it cannot wait for its turn. */
  function stream(send: Send, args: unknown[], sql: string): unknown {
    if (!turnstile.isIdle) {
      guard.admit();
      throw misuse('Await the query before this one. A stream cannot wait for its turn.');
    }
    let command: EventEmitter | undefined;
    const start = (): Promise<void> =>
      new Promise((resolve, reject) => {
        command = (send(...args) as EventEmitter).once(errorMonitor, reject).once('end', resolve);
      });
    turnstile.pass(guard, sql, start, () => undefined).catch(() => {});
    return command;
  }

  const own: Record<PropertyKey, unknown> = {
    __proto__: null,
    [GUARD]: guard,
    query: (...args: unknown[]) => guarded(methods.query, args),
    execute: (...args: unknown[]) => guarded(methods.execute, args),
    // A statement's own `execute` would go past the guard. The connection keeps it prepared all the same.
    prepare: (options: unknown, callback: Send) =>
      process.nextTick(callback, null, {
        execute: (...args: unknown[]) => guarded(methods.execute, [options, ...args]),
        close() {},
      }),
  };
  return new Proxy(client, {
    get: (target, property) =>
      own[property] ?? (OWNERS_METHODS.includes(property) ? refuseOwnership : Reflect.get(target, property)),
  });
}
