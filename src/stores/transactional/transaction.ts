import type { Digest } from '../../core/digest.js';
import { hasCode } from '../../core/errors.js';
import type { Column, Gate } from '../../core/guard.js';
import type { Emitted } from '../../core/outbox.js';
import { type Closing, type Findings, type Opening, type Transaction, usesTables } from '../../core/store.js';
import { commitUnknown, noAnswer, storeUnavailable } from '../../core/store-faults.js';
import { type Backend, type Chore, NO_FINDINGS } from './backend.js';
import { Deadline } from './deadline.js';
import type { Connection, Witness } from './driver.js';
import * as faults from './faults.js';
import { type Lender, Loan } from './loan.js';
import { MessageBuffer } from './message-buffer.js';
import { isChore, type Plan } from './plan.js';

/** Where a transaction stands among others on its connection. */
interface Placement<Tx> {
  /** Set if the commit before has already begun this transaction. */
  findings?: Findings | undefined;
  /** What to begin along with the commit. */
  next?: (() => Opening | undefined) | undefined;
  /** Set inside the caller's transaction. `parent` is there if we lent the caller that transaction. */
  joined?: { parent: Loan<Tx> | undefined } | undefined;
}

/** `broken`: the connection's state is unknown. Findings: the next transaction has begun on it. */
type Aftermath = 'idle' | 'broken' | Findings;

/** Added to the deadline of our own statements, so that a short `timeout` does not take a slow store for a dead one. */
const STORE_GRACE_MS = 5000;

const idsOf = ({ claims, entities }: Opening): Digest[] => [...claims.map(({ id }) => id), ...entities];

const nothing = (): undefined => undefined;

/** One transaction from BEGIN to its answer, and what each fault on the way means. */
export class OpenTransaction<Tx> implements Transaction<Tx>, Witness, Lender {
  readonly buffer = new MessageBuffer();
  findings: Findings = NO_FINDINGS;
  readonly onStatement: Opening['onStatement'];
  readonly #backend: Backend<Connection<Tx>>;
  readonly #connection: Connection<Tx>;
  readonly #plan: Plan<Tx>;
  readonly #start: Opening | Chore;
  readonly #placement: Placement<Tx>;
  /** Set inside the caller's transaction. */
  readonly #savepoint: string | undefined;
  /** Set if that is one which we have lent. */
  readonly #parent: Loan<Tx> | undefined;
  /** The caller's transaction has none of ours. */
  readonly #deadline: Deadline | undefined;
  readonly #outerWitness: Witness | undefined;
  #phase: 'begin' | 'work' | 'commit' | 'committed' | 'over' = 'begin';
  #loan: Loan<Tx> | undefined;
  /** The entities that `lockRows` has locked. */
  #rows: readonly Digest[] = [];
  #lastError: unknown;
  /** A fault that is not the handler's. It stands even if the handler caught it. */
  #interference: unknown;
  #finish: (aftermath: Aftermath) => void = nothing;

  constructor(backend: Backend<Connection<Tx>>, connection: Connection<Tx>, plan: Plan<Tx>, placement: Placement<Tx>) {
    this.#backend = backend;
    this.#connection = connection;
    this.#plan = plan;
    this.#start = plan.start();
    this.#placement = placement;
    this.#parent = placement.joined?.parent;
    this.#savepoint = placement.joined && `onceward_${this.#parent?.depth ?? 0}`;
    this.#deadline = placement.joined ? undefined : new Deadline(this.#start.timeoutMs, (ms) => this.#timedOut(ms));
    this.#outerWitness = connection.witness;
    this.onStatement = (isChore(this.#start) ? undefined : this.#start.onStatement) ?? this.#parent?.lender.onStatement;
  }

  /** Answers the plan, and never rejects. After an abort it does not wait for the handler. */
  run(): Promise<Aftermath> {
    return new Promise((resolve) => {
      this.#finish = resolve;
      this.#connection.witness = this;
      this.#parent?.onEnd(() => this.#phase === 'over' || this.#fail(faults.transactionEnded(), 'idle'));
      this.#proceed().catch((error: unknown) => this.#recover(error));
    });
  }

  async #proceed(): Promise<void> {
    if (isChore(this.#start) && this.#start.isOneTrip) return this.#proceedInOneTrip();
    const { findings, next = nothing } = this.#placement;
    this.findings = findings ?? (await this.#begin());
    this.#enter('work');
    const closing = await this.#plan.work(this, this.#connection);
    const check = this.buffer.messages.length > 0 && this.#plan.schemaCheck();
    if (check) await check(this.#connection);
    // Inside a transaction of ours on the same tables they join its buffer, to keep their order among its messages.
    const lender = this.#parent?.lender;
    const outer = lender && lender.address === this.address ? lender.buffer : undefined;
    const messages = outer ? [] : this.buffer.messages;
    if (lender && messages.some(({ stream }) => stream && lender.buffers(stream))) throw faults.overtaking();
    this.#enter('commit');
    const nextFindings = await this.#backend.commit(this.#connection, closing, messages, this.#savepoint, next);
    if (outer && this.#phase !== 'over')
      for (const message of this.buffer.messages.splice(0)) outer.messages.push(message);
    // PostgreSQL answers the COMMIT of a failed transaction with ROLLBACK, and raises nothing.
    if (!this.#savepoint && this.#phase !== 'committed') throw faults.transactionAborted(this.#lastError);
    this.#succeed(nextFindings ?? 'idle');
  }

  async #proceedInOneTrip(): Promise<void> {
    this.#deadline?.set(this.#start.timeoutMs);
    const check = this.#plan.schemaCheck();
    if (check) await check(this.#connection);
    if (this.#phase === 'over') return;
    this.#phase = 'commit';
    await this.#plan.work(this, this.#connection);
    this.#succeed('idle');
  }

  async #begin(): Promise<Findings> {
    const start = this.#start;
    if (this.#savepoint && !isChore(start)) this.#refuseIfHeld(idsOf(start));
    this.#deadline?.set(start.timeoutMs + (isChore(start) ? 0 : start.waitMs + STORE_GRACE_MS));
    const check = (isChore(start) || usesTables(start)) && this.#plan.schemaCheck();
    if (check) await check(this.#connection);
    if (!isChore(start)) return this.#backend.begin(this.#connection, start, this.#savepoint);
    await this.#backend.beginChore(this.#connection, start);
    return NO_FINDINGS;
  }

  #enter(phase: 'work' | 'commit'): void {
    this.#assertSound();
    this.#phase = phase;
    // The commit gets its own time: a handler that only just made it should not end in an unknown outcome.
    this.#deadline?.set(this.#start.timeoutMs + (phase === 'commit' ? STORE_GRACE_MS : 0));
  }

  #assertSound(): void {
    if (this.#phase === 'over' || this.#parent?.isOpen === false) throw faults.transactionEnded();
    if (this.#interference) throw this.#interference;
    if (!this.#connection.inTransaction) throw faults.transactionAborted(this.#lastError);
  }

  async lend<T>(use: (tx: Tx, emit: (message: Emitted) => void) => T): Promise<Awaited<T>> {
    this.#assertSound();
    if (this.#loan) this.#deadline?.set(this.#start.timeoutMs);
    const loan = new Loan(this.#connection, this, this.#parent);
    this.#loan = loan;
    let failure: unknown;
    try {
      return await use(loan.tx, (message) => {
        // One that comes too late for its commit must not vanish in silence, or join another call's.
        loan.assertOpen();
        this.buffer.messages.push(message);
      });
    } catch (error) {
      failure = error;
      throw error;
    } finally {
      loan.end();
      // Committing now could keep that call's record without its writes.
      if (loan.joined > 0) this.abort(failure ?? faults.misuse('A call with { tx } was still running. Await it.'));
    }
  }

  lockRows(column: Column, gates: readonly Gate[]): ReturnType<Transaction<Tx>['lockRows']> {
    this.#rows = gates.map(({ id }) => id);
    this.#refuseIfHeld(this.#rows);
    return this.#backend.tables(this.#connection).lockRows(column, gates);
  }

  async lockRun(id: Digest, stamp: string): Promise<boolean> {
    const tables = this.#backend.tables(this.#connection);
    return (await tables.find('runs', { id, stamp }, { columns: ['stamp'], lock: 'wait' })).length > 0;
  }

  get address(): string {
    return this.#backend.address();
  }

  buffers(stream: Digest): boolean {
    return (
      this.buffer.messages.some((message) => message.stream === stream) || this.#parent?.lender.buffers(stream) === true
    );
  }

  holds(id: Digest): boolean {
    const isOwn = !isChore(this.#start) && (idsOf(this.#start).includes(id) || this.#rows.includes(id));
    return isOwn || this.#parent?.lender.holds(id) === true;
  }

  /** Locks do not keep a transaction from itself: the outer call would overwrite what the inner one had written. */
  #refuseIfHeld(ids: readonly Digest[]): void {
    if (!ids.some((id) => this.#parent?.lender.holds(id))) return;
    throw faults.misuse('A handler cannot call an operation for the key or the guarded entity that it is running for.');
  }

  writeRows(column: Column, changes: Closing['positions']): Promise<boolean> {
    this.#assertSound();
    return this.#backend.tables(this.#connection).writeRows(column, changes);
  }

  isFromIndex(error: unknown, index: string): Promise<boolean> {
    return this.#backend.isFromIndex(this.#connection, error, index);
  }

  statementFailed(error: unknown): void {
    const fault = this.#backend.faultOf(error);
    const isImpatient = !isChore(this.#start) && this.#start.patienceMs !== undefined;
    if (fault !== 'aborted') this.#lastError = error;
    if (fault === 'contention') this.#interference ??= error;
    if (fault === 'lock-timeout' && isImpatient) this.#interference ??= faults.busy(error);
    this.#outerWitness?.statementFailed(error);
  }

  committed(): void {
    if (this.#phase === 'commit' && !this.#savepoint) this.#phase = 'committed';
    else this.abort(faults.misuse('The transaction was committed while a handler was still running in it.'));
  }

  connectionLost(error: unknown): void {
    this.#abortWith(this.#cutOff(error));
    this.#outerWitness?.connectionLost(error);
  }

  abort(reason: unknown): void {
    this.#abortWith(reason);
    this.#outerWitness?.abort(reason);
  }

  #abortWith(reason: unknown): void {
    if (this.#phase === 'committed') this.#succeed('broken');
    else this.#fail(reason, 'broken');
  }

  #timedOut(allowedMs: number): void {
    const isHandlers = this.#phase === 'work' && !isChore(this.#start);
    this.abort(isHandlers ? faults.timedOut(allowedMs) : this.#cutOff(noAnswer(allowedMs)));
  }

  /** What it means, in this phase, that the store has stopped answering. */
  #cutOff(cause: unknown): unknown {
    const isHousekeeping = isChore(this.#start) && !(this.#start.isForRuns && this.#phase === 'commit');
    if (this.#phase === 'begin' || isHousekeeping) return storeUnavailable(cause);
    return this.#phase === 'work' || this.#savepoint ? faults.connectionLost(cause) : commitUnknown(cause);
  }

  async #recover(error: unknown): Promise<void> {
    if (this.#phase === 'over') return;
    // By now the connection may be serving somebody else.
    if (this.#parent?.isOpen === false) return this.#fail(error, 'idle');
    // No savepoint has been set, and trying to roll back to it would abort the caller's transaction.
    if (this.#phase === 'begin' && hasCode(error, 'TRANSACTION_MISUSE')) return this.#fail(error, 'idle');
    const savepoint = this.#savepoint;
    if (!savepoint && this.#backend.faultOf(error) === 'lost') return this.connectionLost(error);
    // The server has rolled back the caller's whole transaction, and our savepoint with it.
    if (savepoint && !this.#connection.inTransaction && this.#interference)
      return this.#fail(this.#interference, 'idle');
    try {
      if (savepoint) await this.#backend.undo(this.#connection, savepoint, error);
      else await this.#connection.rollBack();
    } catch (rollbackError) {
      // A savepoint that could not be set cannot be rolled back to either.
      if (savepoint && this.#phase === 'begin') return this.#fail(this.#explain(error), 'idle');
      return this.abort(this.#cutOff(this.#lastError ?? rollbackError));
    }
    // Asked only now, when every earlier reply is in: the error may have been the next transaction's.
    if (this.#phase === 'committed') return this.#succeed('idle');
    // A connection that cannot even begin may be to a server that has become read-only.
    const explained = this.#explain(error);
    this.#fail(explained, hasCode(explained, 'STORE_UNAVAILABLE') ? 'broken' : 'idle');
  }

  /** The error for the caller, once everything has been rolled back. */
  #explain(error: unknown): unknown {
    if (
      hasCode(error, 'SCHEMA_MISSING', 'SCHEMA_TOO_NEW', 'TRANSACTION_ENDED', 'NOT_IN_TRANSACTION', 'NO_TRANSACTIONS')
    )
      return error;
    const fault = this.#backend.faultOf(error);
    if (isChore(this.#start)) return fault === 'contention' ? error : storeUnavailable(error);
    if (this.#interference) return this.#interference;
    if (fault === 'contention') return error;
    if (fault === 'aborted') return faults.transactionAborted(this.#lastError ?? error);
    if (this.#phase !== 'begin') return error;
    if (fault === 'no-transaction') return faults.notInTransaction(error);
    return fault === 'lock-timeout' ? faults.busy(error) : storeUnavailable(error);
  }

  #succeed(aftermath: Aftermath): void {
    if (this.#end(aftermath)) this.#plan.resolve(this.buffer.messages.length > 0);
  }

  #fail(error: unknown, aftermath: Aftermath): void {
    if (this.#end(aftermath)) this.#plan.reject(error);
  }

  #end(aftermath: Aftermath): boolean {
    if (this.#phase === 'over') return false;
    this.#phase = 'over';
    this.#deadline?.clear();
    this.#loan?.end();
    if (this.#connection.witness === this) this.#connection.witness = this.#outerWitness;
    this.#finish(aftermath);
    return true;
  }
}
