import type { Database, Statement } from 'better-sqlite3';
import type { Guard } from '../../sql/driver.js';
import { misuse } from '../../sql/faults.js';

type Method = (...args: unknown[]) => unknown;

/** The database as handlers see it: the same, except that `guard` is asked before each call on it or its statements. */
export function guardedDatabase(db: Database, guard: Guard, onError: (error: unknown) => void): Database {
  function guarded<T extends Database | Statement>(object: T): T {
    // Over a stand-in, since a proxy may not replace a read-only property of its target, such as `database`.
    const proxy: T = new Proxy(Object.create(Object.getPrototypeOf(object)), {
      get(_, property): unknown {
        if (property === 'database') return handle;
        const member: unknown = Reflect.get(object, property);
        if (typeof member !== 'function' || property === 'constructor') return member;
        return (...args: unknown[]): unknown => {
          const result = call(object, property, member as Method, args);
          if (property === 'prepare') return guarded(result as Statement);
          // An open iterator keeps the connection busy, and would block both commit and rollback.
          if (property === 'iterate') guard.onEnd(() => (result as Iterator<unknown>).return?.());
          return result === object ? proxy : result;
        };
      },
    });
    return proxy;
  }

  function call(target: object, name: string | symbol, method: Method, args: unknown[]): unknown {
    if (name === 'close') throw misuse('tx is only lent to the handler. Do not close it.');
    guard.admit(name === 'prepare' || name === 'exec' ? String(args[0]) : undefined);
    try {
      return method.apply(target, args);
    } catch (error) {
      onError(error);
      throw error;
    }
  }

  const handle = guarded(db);
  return handle;
}
