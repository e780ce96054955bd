import { randomUUID } from 'node:crypto';
import type { EventEmitter } from 'node:events';
import { Fifo } from '../../../core/fifo.js';
import { contention, errnoOf, UNKNOWN_XID } from '../../dialects/mysql/faults.js';
import { inlined } from '../../dialects/mysql/literals.js';
import { type MysqlDb, restore, type Settings } from '../../dialects/mysql/session.js';
import type { Parameter, SqlConnection } from '../../sql/connection.js';
import type { Guard, Witness } from '../../transactional/driver.js';
import { misuse, transactionAborted, transactionEnded } from '../../transactional/faults.js';
import type { Row } from '../../transactional/tables.js';
import { commitsImplicitly, fromMysql, runsUnseenSql } from '../../transactional/transaction-control.js';
import { reserveClient, type Send } from '../lending.js';
import type { GiveBack } from '../pooled.js';

/** What a statement without rows reports. */
export interface Done {
  readonly affectedRows: number;
  readonly status: number;
}

/** A client of the MySQL protocol. */
export interface Wire<Client> {
  readonly client: Pick<EventEmitter, 'on' | 'off'>;
  /** The client's own methods that send a statement. */
  readonly methods: Readonly<Record<string, Send>>;
  /** Reads rows the same way, whatever the application has set. */
  send(sql: string): Promise<Row[] | Done>;
  /** The client as handlers see it. Each of its statements must go through `turnstile`. */
  handle(guard: Guard, turnstile: Turnstile): Client;
}

/** Lets a connection's statements through one at a time. */
export interface Turnstile {
  readonly isIdle: boolean;
  /** Rejects, without calling `send`, unless the transaction is still open when the statement's turn comes. */
  pass<T>(guard: Guard, sql: string, send: () => Promise<T>, statusOf: (result: T) => number | undefined): Promise<T>;
}

const IN_TRANSACTION = 1;
const AUTOCOMMIT = 2;

function admit(guard: Guard, statement: string, isSealed: boolean): void {
  const sql = fromMysql(statement);
  guard.admit(sql);
  if (commitsImplicitly(sql))
    throw misuse('MySQL would commit before this statement, so a handler cannot run it. DDL belongs in a migration.');
  if (!isSealed && runsUnseenSql(sql))
    throw misuse(
      'CALL and EXECUTE could commit a part of the handler. They need a store with `procedures: true`, and a transaction that onceward has begun.',
    );
  guard.running(sql);
}

/**
 * Sends one statement at a time. After a deadlock the transaction is gone, and a write that the client had queued
 * behind the failed one would commit by itself.
 */
export class MysqlConnection<Client> implements SqlConnection<Client>, MysqlDb, Turnstile {
  witness: Witness | undefined;
  inTransaction = false;
  settings: Settings | undefined;
  readonly namedLocks: string[] = [];
  lastHeardAt = performance.now();
  isIdle = true;
  readonly #wire: Wire<Client>;
  readonly #giveBack: GiveBack;
  readonly #isOurs: boolean;
  readonly #waiting = new Fifo<() => void>();
  #isReleased = false;
  /** The error of a handler's statement that took the transaction with it. */
  #abortedBy: unknown;
  /** The quoted id of the XA transaction that is open. A deadlock undoes its work, and does not end it. */
  #xid: string | undefined;

  /** Without `giveBack` the client is the caller's own. */
  constructor(wire: Wire<Client>, giveBack?: GiveBack) {
    this.#wire = wire;
    this.#isOurs = giveBack !== undefined;
    this.#giveBack = giveBack ?? reserveClient(wire.client, wire.methods);
    wire.client.on('error', this.#onLost);
  }

  readonly #onLost = (error: unknown): void => this.witness?.connectionLost(error);

  async query(sql: string, parameters: readonly Parameter[] = []): Promise<Row[]> {
    const result = await this.#send(inlined(sql, parameters));
    // With autocommit off, this read has begun a transaction, whose snapshot would be too old for the next handler.
    if (this.#isOurs && !this.inTransaction) await this.#send('rollback');
    return Array.isArray(result) ? result : [];
  }

  async run(sql: string): ReturnType<MysqlDb['run']> {
    const { affectedRows, status } = (await this.#send(sql)) as Done;
    return { affectedRows, isInTransaction: (status & IN_TRANSACTION) !== 0 || (status & AUTOCOMMIT) === 0 };
  }

  async beginSealed(): Promise<void> {
    const xid = `'onceward ${randomUUID()}'`;
    await this.#send(`xa start ${xid}`);
    this.#xid = xid;
  }

  async script(sql: string): Promise<Row[]> {
    if (sql === 'commit') await this.#commit();
    else for (const statement of sql.split(/;\s*\n/)) if (statement.trim()) await this.#send(statement);
    return [];
  }

  /** In one phase: nothing is ever prepared, so nothing outlives the connection. */
  async #commit(): Promise<void> {
    if (this.#xid) await this.#send(`xa end ${this.#xid}`);
    await this.#send(this.#xid ? `xa commit ${this.#xid} one phase` : 'commit');
    this.#xid = undefined;
    this.inTransaction = false;
    this.witness?.committed();
    await this.#freeNames();
  }

  async rollBack(): Promise<void> {
    this.inTransaction = false;
    // XA END is refused after a deadlock, where it is not needed.
    if (this.#xid) await this.#send(`xa end ${this.#xid}`).catch(() => {});
    await this.#send(this.#xid ? `xa rollback ${this.#xid}` : 'rollback').catch((error: unknown) => {
      // A commit that fails rolls back by itself.
      if (errnoOf(error) !== UNKNOWN_XID) throw error;
    });
    this.#xid = undefined;
    this.#abortedBy = undefined;
    await this.#freeNames();
  }

  /** In the caller's transaction these go sooner, which is enough: the rows that they stood for are there by then. */
  async #freeNames(): Promise<void> {
    const names = this.namedLocks.splice(0);
    if (names.length > 0) await this.#send(`do ${names.map((name) => `release_lock(${name})`)}`);
  }

  handle(guard: Guard): Client {
    return this.#wire.handle(guard, this);
  }

  pass<T>(guard: Guard, sql: string, send: () => Promise<T>, statusOf: (result: T) => number | undefined): Promise<T> {
    this.#refuseIfAborted();
    admit(guard, sql, this.#xid !== undefined);
    const { witness } = this;
    return this.#inTurn(async () => {
      this.#refuseIfAborted();
      if (!this.inTransaction) throw transactionEnded();
      try {
        const result = await send();
        if (((statusOf(result) ?? IN_TRANSACTION) & IN_TRANSACTION) !== 0) return result;
        // Only the server can end an XA transaction.
        if (this.#xid) throw contention('A stored procedure has caught a deadlock');
        witness?.committed();
        return result;
      } catch (error) {
        witness?.statementFailed(error);
        return await this.#failed(error).finally(() => {
          if (!this.inTransaction) this.#abortedBy = error;
        });
      }
    });
  }

  /** Unlike a late query's TRANSACTION_ENDED, this lets a deadlock that the handler has swallowed be retried. */
  #refuseIfAborted(): void {
    if (this.#abortedBy && !this.inTransaction && !this.#isReleased) throw transactionAborted(this.#abortedBy);
  }

  #send(sql: string): Promise<Row[] | Done> {
    if (this.#isReleased) return Promise.reject(transactionEnded());
    return this.#inTurn(() => this.#wire.send(sql).catch((error: unknown) => this.#failed(error)));
  }

  /** An error does not say whether it took the transaction with it, so the server is asked. */
  async #failed(error: unknown): Promise<never> {
    const probe = (await this.#wire.send('do 0').catch(() => undefined)) as Done | undefined;
    if (!probe) this.witness?.connectionLost(error);
    if (((probe?.status ?? 0) & IN_TRANSACTION) === 0) this.inTransaction = false;
    throw error;
  }

  async #inTurn<T>(work: () => Promise<T>): Promise<T> {
    if (!this.isIdle) await new Promise<void>((resolve) => this.#waiting.push(resolve));
    this.isIdle = false;
    try {
      return await work();
    } finally {
      this.lastHeardAt = performance.now();
      const next = this.#waiting.shift();
      if (next) next();
      else this.isIdle = true;
    }
  }

  release(discard: boolean): void {
    const isUnfit = this.#isOurs && (discard || this.inTransaction || this.#xid !== undefined);
    const tidying = isUnfit ? undefined : Promise.all([restore(this), this.#freeNames()]);
    this.#isReleased = true;
    this.inTransaction = false;
    const giveBack = (isBroken: boolean): void => {
      this.#wire.client.off('error', this.#onLost);
      this.#giveBack(isBroken);
    };
    if (!tidying || this.isIdle) giveBack(isUnfit);
    else
      tidying.then(
        () => giveBack(false),
        () => giveBack(true),
      );
  }
}
