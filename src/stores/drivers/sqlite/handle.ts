import type { Database, Statement } from 'better-sqlite3';
import { GUARD, type Guard } from '../../transactional/driver.js';
import { misuse } from '../../transactional/faults.js';
import { forgetStatements, prepared } from './statements.js';

/** A statement ends with its transaction, so handlers prepare theirs each time. These are compiled only once. */
const SHAREABLE = /^\s*(?:select|insert|update|delete|replace|with)\b/i;
const STATELESS_METHODS: readonly unknown[] = ['run', 'get', 'all'];
const EXECUTING_METHODS: readonly unknown[] = [...STATELESS_METHODS, 'iterate'];

type Method = (...args: unknown[]) => unknown;

/** The database as handlers see it: the same, except that `guard` is asked before each call on it or its statements. */
export function guardedDatabase(db: Database, guard: Guard, onError: (error: unknown) => void): Database {
  function guarded<T extends Database | Statement>(object: T, sharedSql?: string): T {
    let target: object = object;
    // Over a stand-in, since a proxy may not replace a read-only property of its target, such as `database`.
    const proxy: T = new Proxy(Object.create(Object.getPrototypeOf(object)), {
      get(_, property): unknown {
        if (property === GUARD) return guard;
        if (property === 'database') return handle;
        const member: unknown = Reflect.get(target, property);
        if (typeof member !== 'function' || property === 'constructor') return member;
        return (...args: unknown[]): unknown => {
          if (property === 'close') throw misuse('tx is only lent to the handler. Do not close it.');
          const [sql] = args;
          guard.admit(property === 'prepare' || property === 'exec' ? String(sql) : undefined);
          try {
            if (property === 'prepare') return prepare(sql as string);
            if (property === 'transaction') return nested(args[0] as Method);
            if (property === 'exec') guard.running(String(sql));
            if (EXECUTING_METHODS.includes(property)) guard.running(sharedSql ?? (target as Statement).source);
            if (sharedSql && target === object && !STATELESS_METHODS.includes(property)) target = db.prepare(sharedSql);
            if (property === 'defaultSafeIntegers') forgetStatements(db);
            const result = member.apply(target, args);
            // An open iterator keeps the connection busy, and would block both commit and rollback.
            if (property === 'iterate') guard.onEnd(() => result.return());
            return result === target ? proxy : result;
          } catch (error) {
            onError(error);
            throw error;
          }
        };
      },
    });
    return proxy;
  }

  /** better-sqlite3 makes this a savepoint, with statements of its own that the guard would not see. */
  function nested(work: Method): unknown {
    return db.transaction(function (this: unknown, ...args: unknown[]) {
      guard.running('savepoint nested');
      try {
        return work.apply(this, args);
      } catch (error) {
        guard.running('rollback to nested');
        throw error;
      } finally {
        guard.running('release nested');
      }
    });
  }

  function prepare(sql: string): Statement {
    return SHAREABLE.test(sql) ? guarded(prepared(db, sql), sql) : guarded(db.prepare(sql));
  }

  const handle = guarded(db);
  return handle;
}
