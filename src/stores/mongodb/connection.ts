import type { ClientSession, MongoError } from 'mongodb';
import { override, refuseOwnership, type Send } from '../drivers/lending.js';
import { type Connection, GUARD, type Guard, type Witness } from '../transactional/driver.js';
import { notInTransaction, refuseControl, transactionAborted, transactionEnded } from '../transactional/faults.js';
import type { Sessions } from './sessions.js';

/** The driver reads these for each command that it sends. Mongoose reads others merely to change a document. */
const READ_TO_OPERATE: readonly unknown[] = ['serverSession', 'id'];
const CONTROLS: readonly unknown[] = ['startTransaction', 'commitTransaction', 'abortTransaction', 'withTransaction'];
/** Mongoose copies options with `valueOf`, which must not give it the unguarded session. */
const UNBOUND: readonly unknown[] = ['constructor', 'valueOf'];

/** For each transaction of the caller's in which a call has failed, the cause. */
const doomed = new WeakMap<ClientSession, { cause: unknown }>();

/** A session, which stands where other stores have a connection. */
export class MongoConnection implements Connection<ClientSession> {
  witness: Witness | undefined;
  readonly #session: ClientSession;
  readonly #sessions: Sessions | undefined;
  readonly #unreserve: (() => void) | undefined;
  #isReleased = false;
  #isDoomed = false;
  #isUnsure = false;

  /** Without `sessions` it is the caller's own. */
  constructor(session: ClientSession, sessions?: Sessions) {
    this.#session = session;
    this.#sessions = sessions;
    if (sessions) return;
    if (session.inTransaction?.() !== true) throw notInTransaction();
    if (doomed.has(session)) throw transactionAborted(doomed.get(session)?.cause);
    this.#unreserve = reserve(session);
  }

  get inTransaction(): boolean {
    return !this.#isReleased && !this.#isDoomed && this.#session.inTransaction();
  }

  /** For our own operations. One that came late would otherwise land outside the transaction, or in the next. */
  get session(): ClientSession {
    if (this.#isReleased) throw transactionEnded();
    return this.#session;
  }

  /** Nothing can be undone alone, so the whole transaction must not commit. */
  doom(cause: unknown): void {
    this.#isDoomed = true;
    if (!this.#sessions) doomed.set(this.#session, { cause });
    this.witness?.statementFailed(cause);
  }

  async commit(): Promise<void> {
    this.#isUnsure = true;
    await this.session.commitTransaction();
    this.#isUnsure = false;
    this.witness?.committed();
  }

  async rollBack(): Promise<void> {
    this.#isDoomed = false;
    if (this.#session.inTransaction() && !this.#isUnsure) await this.#session.abortTransaction();
    this.#isUnsure = false;
  }

  handle(guard: Guard): ClientSession {
    return new Proxy(this.#session, {
      get(target, property): unknown {
        if (property === GUARD) return guard;
        if (CONTROLS.includes(property)) return refuseControl;
        if (property === 'endSession') return refuseOwnership;
        // Mongoose asks at each change to a document. After a yes it would drop the session, and save without one.
        if (property === 'hasEnded') return false;
        if (READ_TO_OPERATE.includes(property)) guard.admit();
        // The driver reads this one once for each command.
        if (property === 'serverSession') guard.running('');
        const member: unknown = Reflect.get(target, property);
        return typeof member === 'function' && !UNBOUND.includes(property) ? member.bind(target) : member;
      },
    });
  }

  release(): void {
    this.#isReleased = true;
    this.#unreserve?.();
    const giveBack = (): void => this.#sessions?.giveBack(this.#session);
    if (!this.#sessions || this.#isUnsure) return void this.#sessions?.retire(this.#session);
    if (this.#session.inTransaction()) this.rollBack().then(giveBack, giveBack);
    else giveBack();
  }
}

/** Has the caller's commit or abort wait for the returned function. After a failed call, a commit aborts and throws. */
function reserve(session: ClientSession): () => void {
  const [commit, abort] = [
    session.commitTransaction.bind(session) as Send,
    session.abortTransaction.bind(session) as Send,
  ];
  let unreserve = (): void => {};
  const free = new Promise<void>((resolve) => {
    unreserve = resolve;
  });
  const restores: (() => void)[] = [];
  const restore = (): void => {
    for (const each of restores.splice(0)) each();
  };
  const ending =
    (end: Send) =>
    async (...args: unknown[]): Promise<unknown> => {
      await free;
      const failure = doomed.get(session);
      doomed.delete(session);
      restore();
      if (!failure || end === abort) return end(...args);
      await abort();
      // `withTransaction` asks every error of a commit, and starts again after a conflict.
      const hasErrorLabel = (label: string): boolean =>
        label === 'TransientTransactionError' &&
        (failure.cause as Partial<MongoError> | undefined)?.hasErrorLabel?.(label) === true;
      throw Object.assign(transactionAborted(failure.cause), { hasErrorLabel });
    };
  restores.push(
    override(session, 'commitTransaction', ending(commit)),
    override(session, 'abortTransaction', ending(abort)),
  );
  return () => {
    if (!doomed.has(session)) restore();
    unreserve();
  };
}
