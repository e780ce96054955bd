import type { Digest } from '../../core/digest.js';
import type { Opening } from '../../core/store.js';
import { type Connection, GUARD, type Guard } from './driver.js';
import { controlRefused, inUse, transactionEnded } from './faults.js';
import type { MessageBuffer } from './message-buffer.js';
import { controlsTransaction } from './transaction-control.js';

/** What a loan knows of its transaction. */
export interface Lender {
  readonly buffer: MessageBuffer;
  /** Of the tables that its buffer will be written to. */
  readonly address: string;
  /** Whether it, or one around it, has this record or position in hand. */
  holds(id: Digest): boolean;
  /** Whether it, or one around it, has a message of this stream in its buffer. */
  buffers(stream: Digest): boolean;
  readonly onStatement: Opening['onStatement'];
}

/** One handler's use of a transaction. Each gets its own handle, so a late query can never land in another's. */
export class Loan<Tx> implements Guard {
  readonly connection: Connection<Tx>;
  readonly lender: Lender;
  readonly tx: Tx;
  readonly depth: number;
  /** Calls that were given this handle as `{ tx }` and have not finished. */
  joined = 0;
  readonly #parent: Loan<Tx> | undefined;
  #cleanUps: (() => void)[] | undefined;
  #ended = false;

  static of<Tx>(handle: object): Loan<Tx> | undefined {
    return (handle as { [GUARD]?: Loan<Tx> })[GUARD];
  }

  constructor(connection: Connection<Tx>, lender: Lender, parent: Loan<Tx> | undefined) {
    this.connection = connection;
    this.lender = lender;
    this.#parent = parent;
    this.depth = (parent?.depth ?? 0) + 1;
    this.tx = connection.handle(this);
  }

  get isOpen(): boolean {
    return !this.#ended && this.connection.inTransaction && (this.#parent?.isOpen ?? true);
  }

  assertOpen(): void {
    if (!this.isOpen) throw transactionEnded();
  }

  admit(sql?: string): void {
    this.assertOpen();
    // The statement would fall inside that call's savepoint, and vanish if the call were undone.
    if (this.joined > 0) throw inUse();
    if (sql !== undefined && controlsTransaction(sql)) throw controlRefused();
  }

  running(sql: string): void {
    this.lender.onStatement?.(sql);
    this.lender.buffer.follow(sql);
  }

  onEnd(cleanUp: () => void): void {
    this.#cleanUps ??= [];
    this.#cleanUps.push(cleanUp);
    this.#parent?.onEnd(cleanUp);
  }

  end(): void {
    this.#ended = true;
    for (const cleanUp of this.#cleanUps?.splice(0) ?? []) cleanUp();
  }
}
