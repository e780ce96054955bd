import type { MaybePromise } from '../../../core/in-order.js';
import { invalidOption } from '../../../core/options.js';
import type { Store } from '../../../core/store.js';
import type { Hints, StoreCapabilities, StoreHarness, StoreOptions } from './harness.js';
import { type Joining, joining } from './joining.js';
import type { Row } from './rows.js';
import { numbered, type SqlDatabase, sqlRows } from './sql-rows.js';

export interface SqlSetUp<Tx, Joinable = Tx> extends Joining<Joinable> {
  /** A new store on a pool of its own, as another replica would make. Pass `options` on to it. */
  store(options?: StoreOptions): Store<Tx, Joinable>;
  /** Runs a statement through `tx`. Gives its rows, and throws what the driver throws. */
  sql(tx: Tx | Joinable, text: string, parameters: unknown[]): Promise<Row[]>;
  /** The same, on a connection that onceward knows nothing of. */
  outside(text: string, parameters: unknown[]): Promise<Row[]>;
  /** Runs several statements at once. Default: `outside`. */
  script?(text: string): Promise<unknown>;
}

export interface SqlHarnessOptions<Tx, Joinable> {
  database: SqlDatabase;
  /** For a library that wants `?` on PostgreSQL too, where the default is `$1`. */
  placeholders?: '?';
  /** Gives one test an empty database. Close what it opens in Vitest's `onTestFinished`. */
  create(hints: Hints): MaybePromise<SqlSetUp<Tx, Joinable>>;
}

const MYSQL = { parallelWrites: true, mysqlSyntax: true };

const CAPABILITIES: Record<SqlDatabase, Partial<StoreCapabilities>> = {
  postgres: { parallelWrites: true, errorAbortsTransaction: true, deferredConstraints: true },
  mysql: MYSQL,
  mariadb: MYSQL,
  sqlite: { deferredConstraints: true },
};

/** A store on a SQL database, through any driver, ORM or pooler. */
export function sqlHarness<Tx, Joinable = Tx>(options: SqlHarnessOptions<Tx, Joinable>): StoreHarness {
  const { database, placeholders } = options;
  if (!Object.hasOwn(CAPABILITIES, database)) {
    throw invalidOption('database', `one of ${Object.keys(CAPABILITIES).join(', ')}`, database);
  }
  const spelt = (text: string): string => (database === 'postgres' && !placeholders ? numbered(text) : text);
  return {
    capabilities: { transactions: true, sql: true, ...CAPABILITIES[database] },
    async create(hints = {}) {
      const given = await options.create(hints);
      const sql = (tx: unknown, text: string, values: unknown[] = []) => given.sql(tx as Tx, spelt(text), values);
      const outside = (text: string, values: unknown[] = []) => given.outside(spelt(text), values);
      return {
        script: (text) => given.outside(text, []),
        ...given,
        ...joining(given),
        sql,
        outside,
        rows: sqlRows(database, sql, outside),
      };
    },
  };
}
