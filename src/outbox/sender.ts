import { backoffMs } from '../core/backoff.js';
import type { Digest } from '../core/digest.js';
import { summarize } from '../core/errors.js';
import { Fifo } from '../core/fifo.js';
import { type RelayReport, STAMP, type Unsent } from '../core/outbox.js';
import type { OutgoingMessage, SinkConnection } from '../core/sink.js';

const FIRST_RETRY_MS = 500;
const LONGEST_RETRY_MS = 60_000;

interface InHand {
  readonly unsent: Unsent;
  /** The next of its stream, which leaves only when this one is confirmed. */
  next: InHand | undefined;
  state: 'unconfirmed' | 'sent' | 'stopped';
}

export interface SenderParts {
  readonly connection: SinkConnection;
  readonly concurrency: number;
  readonly timeoutMs: number;
  /** Nothing has been confirmed for a whole time-out. Sending more on this connection would only pile up copies. */
  readonly onStalled: ((error: Error) => void) | undefined;
  onProgress(): void;
  onRefused(unsent: Unsent, error: unknown, retryInMs: number): void;
}

const emptyReport = (): RelayReport => ({ sent: [], refused: [], blocked: [] });

/**
 * The messages that a relay has read and not yet reported, on one connection. A stream has one message on the way
 * at a time: were two sent together, the broker could refuse the first and take the second.
 */
export class Sender {
  bytes = 0;
  readonly #parts: SenderParts;
  readonly #inHand = new Map<number, InHand>();
  readonly #lastOfStream = new Map<Digest, InHand>();
  readonly #ready = new Fifo<InHand>();
  /** With the time at which each was sent, oldest first. */
  readonly #onTheWay = new Map<InHand, number>();
  #report = emptyReport();
  #producer = '';
  #sendUntil = 0;
  #confirmedAt = 0;
  #isCutOff = false;

  constructor(parts: SenderParts) {
    this.#parts = parts;
  }

  get count(): number {
    return this.#inHand.size;
  }

  get onTheWay(): number {
    return this.#onTheWay.size;
  }

  get unreported(): number {
    const { sent, refused, blocked } = this.#report;
    return sent.length + refused.length + blocked.length;
  }

  /** Nothing leaves after `until`, so a relay that was frozen past its lead does not send what another has since. */
  permit(producer: string, until: number): void {
    this.#producer = producer;
    this.#sendUntil = until;
    this.#sendReady();
  }

  /** Nothing more leaves, and what fails from now on is not the message's fault. */
  cutOff(): void {
    this.#isCutOff = true;
  }

  add(messages: readonly Unsent[]): void {
    for (const unsent of messages) {
      if (this.#inHand.has(unsent.row)) continue;
      const { place } = unsent;
      const before = place?.isPreviousUnsent ? this.#lastOfStream.get(place.stream) : undefined;
      const follows = before?.unsent.place?.sequence === place?.previous && before?.state !== 'stopped';
      if (place?.isPreviousUnsent && !follows) {
        this.#report.blocked.push(unsent.row);
        continue;
      }
      const entry: InHand = { unsent, next: undefined, state: 'unconfirmed' };
      this.#inHand.set(unsent.row, entry);
      this.bytes += unsent.body.byteLength;
      if (place) this.#lastOfStream.set(place.stream, entry);
      if (before?.state === 'unconfirmed') before.next = entry;
      else this.#ready.push(entry);
    }
    this.#sendReady();
  }

  /** Its messages stay in hand while `write` runs, so that what `write` reads cannot be taken for new. */
  async report<T>(write: (report: RelayReport) => Promise<T>): Promise<T> {
    const report = this.#report;
    this.#report = emptyReport();
    try {
      const result = await write(report);
      for (const row of report.sent) this.#letGo(row);
      for (const { row } of report.refused) this.#letGo(row);
      for (const row of report.blocked) this.#letGo(row);
      return result;
    } catch (error) {
      const { sent, refused, blocked } = this.#report;
      this.#report = {
        sent: report.sent.concat(sent),
        refused: report.refused.concat(refused),
        blocked: report.blocked.concat(blocked),
      };
      throw error;
    }
  }

  /** One message that is never answered must not keep its place for ever. */
  giveUpOverdue(): void {
    const { timeoutMs, onStalled } = this.#parts;
    for (const [entry, sentAt] of this.#onTheWay) {
      if (performance.now() - sentAt < timeoutMs) return;
      const error = new Error(`No confirmation came within ${timeoutMs} ms.`);
      if (performance.now() - this.#confirmedAt >= timeoutMs) onStalled?.(error);
      this.#refused(entry, error);
    }
  }

  #letGo(row: number): void {
    const entry = this.#inHand.get(row);
    if (!entry || entry.state === 'unconfirmed') return;
    this.#inHand.delete(row);
    this.bytes -= entry.unsent.body.byteLength;
    const stream = entry.unsent.place?.stream;
    if (stream && this.#lastOfStream.get(stream) === entry) this.#lastOfStream.delete(stream);
  }

  #sendReady(): void {
    const now = performance.now();
    if (this.#isCutOff || now > this.#sendUntil) return;
    while (this.#onTheWay.size < this.#parts.concurrency) {
      const entry = this.#ready.shift();
      if (!entry) return;
      this.#onTheWay.set(entry, now);
      this.#parts.connection.send(stamped(entry.unsent, this.#producer)).then(
        () => this.#confirmed(entry),
        (error: unknown) => this.#refused(entry, error),
      );
    }
  }

  #confirmed(entry: InHand): void {
    if (!this.#onTheWay.delete(entry)) return;
    entry.state = 'sent';
    this.#confirmedAt = performance.now();
    this.#report.sent.push(entry.unsent.row);
    if (entry.next) this.#ready.unshift(entry.next);
    this.#sendReady();
    this.#parts.onProgress();
  }

  #refused(entry: InHand, error: unknown): void {
    if (!this.#onTheWay.delete(entry)) return;
    if (!this.#isCutOff) {
      const retryInMs = backoffMs(entry.unsent.attempts + 1, FIRST_RETRY_MS, LONGEST_RETRY_MS);
      entry.state = 'stopped';
      this.#report.refused.push({ row: entry.unsent.row, error: summarize(error), retryInMs });
      for (let follower = entry.next; follower; follower = follower.next) {
        follower.state = 'stopped';
        this.#report.blocked.push(follower.unsent.row);
      }
      this.#parts.onRefused(entry.unsent, error, retryInMs);
      this.#sendReady();
    }
    this.#parts.onProgress();
  }
}

function stamped(unsent: Unsent, producer: string): OutgoingMessage {
  const { id, topic, place, orderBy, headers: own, body, createdAt } = unsent;
  const headers: Record<string, string> = { ...own };
  if (place) {
    headers[STAMP.producer] = producer;
    headers[STAMP.stream] = place.stream;
    headers[STAMP.sequence] = String(place.sequence);
    if (place.previous !== place.sequence - 1) headers[STAMP.previous] = String(place.previous);
  }
  const orderingKey = orderBy && (orderBy.length === 1 ? orderBy[0] : JSON.stringify(orderBy));
  return { id, topic, orderingKey, headers, timestamp: new Date(createdAt), body };
}
