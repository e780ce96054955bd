import type { Digest } from '../../core/digest.js';
import { invalidOption } from '../../core/options.js';
import type { Backend, TableOptions } from '../transactional/backend.js';
import type { FirstOf, Row, Table } from '../transactional/tables.js';
import type { Parameter, Queryable } from './connection.js';

const ISOLATION_LEVELS = ['read uncommitted', 'read committed', 'repeatable read', 'serializable'] as const;

export interface ServerOptions extends TableOptions {
  /** The schema for our tables, which on MySQL is a database; `migrate` creates it. Default: the connection's own. */
  schema?: string | undefined;
  /** For handlers' transactions. Default: the database's own. */
  isolation?: (typeof ISOLATION_LEVELS)[number] | undefined;
  /** On MySQL, lets handlers use CALL and EXECUTE, by running them in XA transactions, which those cannot end. */
  procedures?: boolean | undefined;
}

export function checkedServerOptions({ schema, isolation, procedures }: ServerOptions): ServerOptions {
  if (isolation !== undefined && !ISOLATION_LEVELS.includes(isolation)) {
    throw invalidOption('isolation', `one of: ${ISOLATION_LEVELS.join(', ')}`, isolation);
  }
  if (typeof (procedures ?? false) !== 'boolean') throw invalidOption('procedures', 'true or false', procedures);
  const isName = typeof schema === 'string' && /^[^\p{Cc}$]+$/u.test(schema) && Buffer.byteLength(schema) <= 63;
  if (schema === undefined || isName) return { schema, isolation, procedures };
  throw invalidOption('schema', 'a name of up to 63 bytes, without $ or control characters', schema);
}

/** Where the SQL of databases differs. */
export interface Syntax<Db extends Queryable = Queryable> {
  /** An expression for the database's clock, in epoch milliseconds. */
  readonly now: string;
  /** Follows a SELECT that is to lock its rows. Empty where one lock covers everything. */
  readonly forUpdate: string;
  /** The type to cast to for text. */
  readonly text: string;
  readonly hasReturning: boolean;
  table(name: Table): string;
  quote(name: string): string;
  /** Follows a column. */
  amongIntegers(list: readonly number[]): [sql: string, ...parameters: Parameter[]];
  /** Follows an INSERT. It gives `columns` to a row whose `key` is there already. */
  onConflict(key: string, columns: readonly string[]): string;
  /** Follows a table whose rows are locked by key, where the planner might rather read and lock them all. */
  readonly byKey?: string;
  /** For a column that keeps its values in another form. */
  encode?(table: Table, column: string, value: Parameter): Parameter;
  /** Rows of `asked` and `found`, which is null for a key that has no rows. */
  firsts(db: Db, table: string, keys: readonly string[], query: FirstOf): Promise<Row[]>;
  forgetExpired(db: Db, from: number, limit: number): Promise<Row[]>;
  /** Locks what `select` finds, or fails with contention. Only where `requireUnlocked` has anything to do. */
  lockAtOnce?(db: Db, select: string, parameters: Parameter[]): Promise<void>;
  /** Locks, at least until the call has ended, names that need not stand for any row. */
  lockNames(db: Db, names: readonly Digest[]): Promise<void>;
}

type Shared =
  | 'address'
  | 'version'
  | 'mostContentions'
  | 'versionOf'
  | 'migrate'
  | 'migrationSql'
  | 'tables'
  | 'hasSavepoints'
  | 'undo';

/** The SQL of one database. */
export interface Dialect<Db extends Queryable = Queryable> extends Omit<Backend<Db>, Shared> {
  readonly syntax: Syntax<Db>;
  /** Entry `n` leads from schema version `n` to `n + 1`. A released entry never changes. */
  readonly migrations: readonly string[];
  hasMigrationsTable(db: Db): Promise<boolean>;
}
