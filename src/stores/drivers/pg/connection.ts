import type { Client, CustomTypesConfig, PoolClient, QueryConfig, QueryResult } from 'pg';
import { numbered } from '../../dialects/postgres/scripts.js';
import type { Parameter, SqlConnection } from '../../sql/connection.js';
import type { Guard, Witness } from '../../transactional/driver.js';
import { notInTransaction, transactionEnded } from '../../transactional/faults.js';
import type { Row } from '../../transactional/tables.js';
import { callbackOf, reserveClient, type Send, textOf } from '../lending.js';
import { guardedClient } from './handle.js';
import type { Statements } from './statements.js';

const BYTEA = 17;
const asText = (text: string): string => text;

export class PgConnection implements SqlConnection<PoolClient> {
  witness: Witness | undefined;
  inTransaction = false;
  lastHeardAt = performance.now();
  readonly #client: PoolClient;
  readonly #protocol: Client['connection'];
  readonly #query: Send;
  readonly #onRelease: (discard: boolean) => void;
  /** The application's own type parsers must not change what we read. */
  readonly #types: CustomTypesConfig;
  #statements: Statements | undefined;
  #isReleased = false;

  /** Without `giveBack` the client is the caller's own. */
  constructor(client: PoolClient, giveBack?: (discard: boolean) => void) {
    // A pool has no connection, and nor has pg-native's client.
    this.#protocol = (client as unknown as Client).connection;
    if (!this.#protocol) throw notInTransaction();
    this.#client = client;
    this.#query = client.query.bind(client) as Send;
    this.#onRelease = giveBack ?? reserveClient(client, { query: this.#query });
    const bytes = client.getTypeParser(BYTEA);
    this.#types = { getTypeParser: (oid: number) => (oid === BYTEA ? bytes : asText) } as CustomTypesConfig;
    client.on('error', this.#onLost);
    // The protocol's messages show what a result hides: caught errors, and the command tags before an error.
    // They are heard ahead of the client, whose listeners call back into handlers.
    this.#protocol
      .prependListener('errorMessage', this.#onError)
      .prependListener('commandComplete', this.#onCommand)
      .prependListener('readyForQuery', this.#onReady);
  }

  readonly #onLost = (error: unknown): void => this.witness?.connectionLost(error);

  readonly #onError = (error: unknown): void => this.witness?.statementFailed(error);

  readonly #onCommand = ({ text }: { text: string }): void => {
    if (text === 'COMMIT') this.witness?.committed();
  };

  readonly #onReady = ({ status }: { status: string }): void => {
    this.inTransaction = status !== 'I';
    this.lastHeardAt = performance.now();
  };

  prepareWith(statements: Statements | undefined): void {
    this.#statements = statements;
    if (statements) statements.isHeld = true;
  }

  get isIdle(): boolean {
    return (this.#client as { readyForQuery?: boolean }).readyForQuery === true;
  }

  query(sql: string, parameters: readonly Parameter[] = [], isHot = false): Promise<Row[]> {
    const text = numbered(sql);
    const name = isHot && this.isIdle && !this.#isReleased ? this.#statements?.nameFor(text, true) : undefined;
    return this.#send({ text, values: [...parameters], types: this.#types, ...(name && { name }) });
  }

  script(text: string): Promise<Row[]> {
    // Our scripts return only text, so they can do without a config object, which pg is slow to copy.
    return this.#send(text);
  }

  chain(first: string, second: string): Promise<Row[]> {
    return this.#send(`${first}; ${second}`);
  }

  async rollBack(): Promise<void> {
    await this.script('rollback');
  }

  #send(config: QueryConfig | string): Promise<Row[]> {
    return new Promise((resolve, reject) => {
      if (this.#isReleased) throw transactionEnded();
      this.#query(config, (error: Error | undefined, result: QueryResult | QueryResult[]) => {
        if (error) reject(error);
        else resolve((Array.isArray(result) ? result.at(-1) : result)?.rows ?? []);
      });
    });
  }

  handle(guard: Guard): PoolClient {
    return guardedClient(this.#client, this.#sendForHandler, guard);
  }

  readonly #sendForHandler: Send = (...args) => {
    const statements = this.#statements;
    if (!statements) return this.#query(...args);
    const text = textOf(args) ?? '';
    statements.notice(text);
    const config = (typeof args[0] === 'string' ? { text } : args[0]) as QueryConfig & {
      submit?: unknown;
      callback?: unknown;
    };
    const values = Array.isArray(args[1]) ? args[1] : config.values;
    const isPlain = !config.name && !config.submit && !config.callback && !!values?.length;
    const name = isPlain && this.isIdle ? statements.nameFor(text) : undefined;
    if (!name) return this.#query(...args);
    const result = (this.#query({ ...config, name }, values) as Promise<unknown>).catch((error: unknown) => {
      // If it could not serialize a value, pg has closed the statement and still takes it for prepared.
      statements.forget();
      throw error;
    });
    const callback = callbackOf(args) as Send | undefined;
    return callback ? void result.then((rows) => callback(null, rows), callback) : result;
  };

  release(discard: boolean): void {
    this.#isReleased = true;
    if (this.#statements) this.#statements.isHeld = false;
    this.inTransaction = false;
    this.#protocol
      .off('errorMessage', this.#onError)
      .off('commandComplete', this.#onCommand)
      .off('readyForQuery', this.#onReady);
    this.#client.off('error', this.#onLost);
    // In pipeline mode pg would wait for a running statement before it hangs up.
    if (discard && !this.isIdle) this.#protocol.stream.destroy();
    this.#onRelease(discard);
  }
}
