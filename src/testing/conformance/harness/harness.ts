import type { Store } from '../../../core/store.js';
import type { Row, Rows } from './rows.js';

/** Suites branch on these, never on a harness's name. */
export interface StoreCapabilities {
  readonly transactions: boolean;
  readonly sql?: boolean;
  /** Several transactions can write at once. */
  readonly parallelWrites?: boolean;
  /** After a failed statement the transaction can only roll back. */
  readonly errorAbortsTransaction?: boolean;
  readonly deferredConstraints?: boolean;
  /** Names are quoted with backticks, and it is `rollback work`. */
  readonly mysqlSyntax?: boolean;
}

export interface StoreOptions {
  prefix?: string;
}

export interface Hints {
  /** The test migrates at once, so tables of ours that are already there need only be emptied. */
  isMigrated?: boolean;
}

/** A transaction that the application has opened itself. */
export interface OwnTransaction<Joinable = unknown> {
  readonly tx: Joinable;
  /**
   * Sends that command. `'begin'` may follow the end, to start another transaction on the same connection as a pool
   * would. Where the library cannot do that, it and all that follow it do nothing.
   */
  end(how: 'commit' | 'rollback' | 'begin'): Promise<unknown>;
}

/** An empty database for one test. What its harness's capabilities rule out is missing, and no suite asks for it. */
export interface TestDatabase {
  /** A new store, as another replica would make. */
  store(options?: StoreOptions): Store;
  readonly rows: Rows;
  begin(): Promise<OwnTransaction>;
  /** What might be passed as `{ tx }` by mistake. */
  notTransactions(): Promise<unknown[]>;
  /** A statement through a handler's `tx`, with `?` for parameters. */
  sql(tx: unknown, text: string, parameters?: unknown[]): Promise<Row[]>;
  /** A statement on a connection that onceward knows nothing of. */
  outside(text: string, parameters?: unknown[]): Promise<Row[]>;
  /** Several statements. */
  script(text: string): Promise<unknown>;
}

/** Made by `sqlHarness`, `mongodbHarness` or `redisHarness`. */
export interface StoreHarness {
  readonly capabilities: StoreCapabilities;
  create(hints?: Hints): Promise<TestDatabase>;
}
