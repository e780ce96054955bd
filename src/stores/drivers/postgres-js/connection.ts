import type { Sql, TransactionSql } from 'postgres';
import { codeOf } from '../../../core/errors.js';
import type { PostgresDb } from '../../dialects/postgres/dialect.js';
import { numbered } from '../../dialects/postgres/scripts.js';
import type { Parameter, SqlConnection } from '../../sql/connection.js';
import type { Guard, Witness } from '../../transactional/driver.js';
import { notInTransaction, transactionEnded } from '../../transactional/faults.js';
import type { Row } from '../../transactional/tables.js';
import type { GiveBack } from '../pooled.js';
import { guardedSql, type Observer } from './handle.js';

type Result = Row[] & { command?: string };

/** For each transaction of the caller's, a scope within it. */
const scopes = new WeakMap<object, Promise<{ sql: Sql }>>();

/** postgres.js fails a transaction for any error that its own `sql` has met, even one that a savepoint has undone. */
function scopeIn(tx: TransactionSql): Promise<{ sql: Sql }> {
  if (typeof tx.savepoint !== 'function') throw notInTransaction();
  const scope = scopes.get(tx) ?? (tx.savepoint((sql) => ({ sql })) as Promise<unknown> as Promise<{ sql: Sql }>);
  scopes.set(tx, scope);
  return scope;
}

const isFatal = (error: unknown): boolean => /^(CONNECTION_|E[A-Z]+$|57P0[123]$|25P03$)/.test(codeOf(error) ?? '');

export class PostgresJsConnection implements SqlConnection<Sql>, PostgresDb, Observer {
  witness: Witness | undefined;
  inTransaction = false;
  lastHeardAt = performance.now();
  readonly isUnreserved: boolean;
  readonly #giveBack: GiveBack | undefined;
  #sql: Sql;
  #scoping: Promise<{ sql: Sql }> | undefined;
  #running = 0;
  #isReleased = false;

  /** Without `giveBack` it is the caller's own transaction. */
  constructor(sql: Sql, giveBack?: GiveBack) {
    this.#sql = sql;
    this.#giveBack = giveBack;
    this.isUnreserved = !giveBack;
    if (!giveBack) this.#scoping = scopeIn(sql as unknown as TransactionSql);
    this.#scoping?.catch(() => {});
  }

  get isIdle(): boolean {
    return this.#running === 0;
  }

  query(sql: string, parameters: readonly Parameter[] = []): Promise<Row[]> {
    return this.#send(numbered(sql), parameters);
  }

  async script(sql: string): Promise<Row[]> {
    // A script that fails may have begun its transaction all the same.
    if (/^(begin|savepoint)\b/.test(sql)) this.inTransaction = true;
    const results = await this.#send(sql, []);
    const last = (Array.isArray(results[0]) ? results.at(-1) : results) as Result;
    if (/(^|; )commit$/.test(sql)) this.inTransaction = false;
    if (last.command === 'COMMIT') this.witness?.committed();
    return last;
  }

  /** As two queries, since a failed one shows none of its results. postgres.js does not wait between them. */
  async chain(first: string, second: string): Promise<Row[]> {
    const [committing, beginning] = [this.script(first), this.script(second)];
    await Promise.allSettled([committing, beginning]);
    await committing;
    this.inTransaction = true;
    return beginning;
  }

  async rollBack(): Promise<void> {
    this.inTransaction = false;
    await this.#send('rollback', []);
  }

  async #send(text: string, parameters: readonly Parameter[]): Promise<Result> {
    if (this.#scoping) this.#sql = (await this.#scoping).sql;
    this.#scoping = undefined;
    if (this.#isReleased) throw transactionEnded();
    // The application's transforms must not rename our columns.
    const query = this.#sql.unsafe(text, parameters as never[]).transform(false);
    this.observe(query);
    return query;
  }

  observe(query: Promise<unknown>): void {
    this.#running++;
    const settled = (): void => {
      this.#running--;
      this.lastHeardAt = performance.now();
    };
    // Not the query's own `then`, which would start it, and answer only after the handler's.
    Promise.prototype.then.call(query, settled, (error: unknown) => {
      settled();
      if (codeOf(error) === 'UNSAFE_TRANSACTION') this.witness?.abort(transactionEnded());
      else if (isFatal(error)) this.witness?.connectionLost(error);
      else this.witness?.statementFailed(error);
    });
  }

  handle(guard: Guard): Sql {
    return guardedSql(this.#sql, guard, this);
  }

  release(discard: boolean): void {
    this.#isReleased = true;
    this.inTransaction = false;
    this.#giveBack?.(discard);
  }
}
