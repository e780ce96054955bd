import { setTimeout } from 'node:timers/promises';
import { Alarm } from '../core/alarm.js';
import type { Outbox, RelayName, UnsentQuery } from '../core/outbox.js';
import { Cursor } from './cursor.js';
import { Sender, type SenderParts } from './sender.js';

/** A relay that dies is replaced within the lease and one poll. The lead only saves duplicates; no guarantee needs it. */
const LEASE_MS = 3000;
const RENEW_MS = 750;
const POLL_MS = 200;
/** For messages in a transaction of the caller's, whose commit we do not see. */
const EAGER_POLL_MS = 8;
const EAGER_FOR_MS = 2000;
/** Under steady traffic, this much is collected for each exchange with the store. */
const GATHER_MS = 2;

const READ_COUNT = 2000;
const READ_BYTES = 16 * 1024 * 1024;

export interface ShiftParts extends Omit<SenderParts, 'onProgress'> {
  readonly outbox: Outbox;
  readonly name: RelayName;
  /** Resolves with false if the relay is stopping, and with true when the store is worth another try. */
  sitOut(error: unknown): Promise<boolean>;
}

/** A relay's work on one connection: lead, read, send, report. */
export class Shift {
  readonly #parts: ShiftParts;
  readonly #alarm = new Alarm();
  #sender: Sender;
  #cursor = new Cursor();
  #isLeading = false;
  #renewAt = 0;
  #eagerUntil = 0;
  #isBehind = false;
  #endBy: number | undefined;

  constructor(parts: ShiftParts) {
    this.#parts = parts;
    this.#sender = this.#newSender();
  }

  /** Sends no more, and waits up to `graceMs` for the confirmations that are due. */
  end(graceMs: number): void {
    this.#endBy = Math.min(this.#endBy ?? Infinity, performance.now() + graceMs);
    this.#sender.cutOff();
    this.#alarm.ring();
  }

  async run(): Promise<void> {
    const { outbox, name, sitOut } = this.#parts;
    const unlisten = outbox.onEmitted((isCommitted) => {
      const wasEager = performance.now() < this.#eagerUntil;
      if (!isCommitted) this.#eagerUntil = performance.now() + EAGER_FOR_MS;
      if (this.#isLeading && !this.#isBehind && (isCommitted || !wasEager)) this.#alarm.ring();
    });
    while (this.#endBy === undefined) {
      try {
        await this.#turn();
      } catch (error) {
        if (!(await sitOut(error))) break;
      }
    }
    unlisten();
    while (this.#sender.onTheWay > 0 && performance.now() < (this.#endBy ?? 0)) {
      this.#alarm.reset();
      await this.#alarm.sleep((this.#endBy ?? 0) - performance.now());
    }
    try {
      await this.#sender.report((report) => outbox.exchange(name, report, undefined));
      if (this.#isLeading) await outbox.lead(name, 0);
    } catch {
      // The lead lapses by itself, and what was not reported is sent again.
    }
  }

  async #turn(): Promise<void> {
    const { outbox, name } = this.#parts;
    this.#alarm.reset();
    if (performance.now() >= this.#renewAt) await this.#lead();
    if (!this.#isLeading) return this.#alarm.sleep(POLL_MS);

    const sender = this.#sender;
    sender.giveUpOverdue();
    const hasRoom = this.#hasRoom;
    const query: UnsentQuery = { afterRow: this.#cursor.afterRow, count: READ_COUNT, bytes: READ_BYTES };
    const messages = await sender.report((report) => outbox.exchange(name, report, hasRoom ? query : undefined));
    sender.add(messages);
    const bytes = messages.reduce((sum, { body }) => sum + body.byteLength, 0);
    this.#isBehind = !hasRoom || messages.length === READ_COUNT || bytes >= READ_BYTES;
    if (hasRoom) this.#cursor.advance(messages.at(-1)?.row, !this.#isBehind);
    if (this.#isBehind && this.#hasRoom) return;
    await this.#alarm.sleep(performance.now() < this.#eagerUntil ? EAGER_POLL_MS : POLL_MS);
    if (messages.length > 0 || this.#isBehind) await setTimeout(GATHER_MS);
  }

  get #hasRoom(): boolean {
    const { count, unreported, bytes } = this.#sender;
    return count - unreported <= READ_COUNT && bytes <= READ_BYTES;
  }

  async #lead(): Promise<void> {
    const { outbox, name } = this.#parts;
    const askedAt = performance.now();
    const producer = await outbox.lead(name, LEASE_MS);
    if (producer === undefined && this.#isLeading) {
      // Whatever is in hand is the new leader's now.
      this.#sender.cutOff();
      this.#sender = this.#newSender();
      this.#cursor = new Cursor();
    }
    this.#isLeading = producer !== undefined;
    this.#renewAt = this.#isLeading ? askedAt + RENEW_MS : 0;
    if (producer !== undefined) this.#sender.permit(producer, askedAt + LEASE_MS);
  }

  #newSender(): Sender {
    const sender: Sender = new Sender({
      ...this.#parts,
      // Reports go along with the next read. Only a relay that is short of room, or leaving, needs to hear at once.
      onProgress: () => {
        const isWorthATurn = sender.onTheWay === 0 || sender.unreported >= READ_COUNT / 2;
        if (isWorthATurn && (this.#isBehind || this.#endBy !== undefined)) this.#alarm.ring();
      },
    });
    return sender;
  }
}
