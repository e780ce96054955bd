import { readFileSync } from 'node:fs';
import type { Sql } from 'postgres';
import { SAVEPOINT } from '../../sql/fragments.js';
import { GUARD, type Guard } from '../../transactional/driver.js';
import { refuseControl } from '../../transactional/faults.js';
import type { Send } from '../lending.js';

/** A query runs when its `handler` is called, which is when it is first awaited. Until then it may be a fragment. */
interface Query extends Promise<unknown> {
  readonly strings: readonly string[];
  readonly parts?: readonly Query[];
  handler: (query: Query) => void;
  reject(error: unknown): void;
}

export interface Observer {
  observe(query: Promise<unknown>): void;
}

let savepoints = 0;

/** What `sql.begin` would hand over, except that `guard` is asked before each query. */
export function guardedSql(sql: Sql, guard: Guard, observer: Observer): Sql {
  let handler: Query['handler'] | undefined;

  function guardedHandler(send: Query['handler']): Query['handler'] {
    function run(query: Query): void {
      try {
        for (const { strings } of query.parts ?? [query]) {
          const text = strings.join(' 0 ');
          guard.admit(text);
          guard.running(text);
        }
      } catch (error) {
        query.reject(error);
        return;
      }
      observer.observe(query);
      send(query);
    }
    return Object.assign(run, send);
  }

  const guarded =
    (make: unknown) =>
    (...args: unknown[]): unknown => {
      const query = (make as Send)(...args) as Query;
      if (!(query instanceof Promise)) return query;
      handler ??= guardedHandler(query.handler);
      query.handler = handler;
      return query;
    };
  const unsafe = guarded(sql.unsafe);

  async function savepoint(...args: unknown[]): Promise<unknown> {
    const [name, last] = [`onceward_own_${++savepoints}`, args.at(-1)];
    await unsafe(SAVEPOINT.set(name));
    try {
      const result = Array.isArray(args[0]) ? handle(...args) : (last as Send)(handle);
      const value = await (Array.isArray(result) ? Promise.all(result) : result);
      await unsafe(SAVEPOINT.release(name));
      return value;
    } catch (error) {
      await unsafe(SAVEPOINT.rollBack(name));
      throw error;
    }
  }

  const { types, typed, identifier, json, array } = sql;
  const handle: Send = Object.assign(guarded(sql), {
    ...{ [GUARD]: guard, types, typed, identifier, json, array, unsafe, savepoint, begin: savepoint },
    batch: guarded(sql.batch),
    // Read at once, so that the guard sees the text.
    file: (path: string, ...rest: unknown[]) => unsafe(readFileSync(path, 'utf8').replace(/^\uFEFF/, ''), ...rest),
    notify: async (channel: string, payload: unknown) => unsafe('select pg_notify($1, $2)', [channel, String(payload)]),
    ...{ rollback: refuseControl, prepare: refuseControl, cancel: refuseControl },
  });
  return handle as unknown as Sql;
}
