import { isDeepStrictEqual } from 'node:util';
import { ChurnMap } from '../core/churn-map.js';
import { type Digest, joinParts } from '../core/digest.js';
import { Fifo } from '../core/fifo.js';
import { breaksChain, type Call, type DeliveryTerms, isMoot, type Verdict } from './call.js';
import type { Identified } from './identify.js';

/** A call with its place in two lines: behind earlier copies of its key, and behind its `orderBy` value. */
export class QueuedCall implements Call {
  readonly subject: Identified;
  readonly delivery: DeliveryTerms | undefined;
  readonly resolve: (verdict: Verdict) => void;
  readonly order: string | undefined;
  refusal: Call['refusal'];
  collision: Call['collision'];
  isAnswered = false;
  /** The most keys that its next group may have. */
  groupLimit = Infinity;
  contentions = 0;
  /** Runs while it waits for an earlier copy. */
  busyTimer: NodeJS.Timeout | undefined;
  /** `'ready'`, or the group that has taken it. */
  place: 'blocked' | 'ready' | 'gone' | QueuedCall[] = 'blocked';
  copyBefore: QueuedCall | undefined;
  copyAfter: QueuedCall | undefined;
  orderBefore: QueuedCall | undefined;
  orderAfter: QueuedCall | undefined;

  constructor(subject: Identified, delivery: DeliveryTerms | undefined, resolve: (verdict: Verdict) => void) {
    this.subject = subject;
    this.delivery = delivery;
    this.resolve = resolve;
    // Calls for one entity would only wait for each other's lock, and could get it out of order.
    this.order = subject.orderBy ? joinParts(subject.orderBy) : subject.gate?.id;
  }
}

const ALONE: QueuedCall[] = [];

/**
 * An operation's unanswered calls. Those that wait here hold no connection. Both lines are in arrival order,
 * so the oldest call is never blocked and no two can wait for each other.
 */
export class Waitlist {
  readonly #lastCopy = new ChurnMap<Digest, QueuedCall>();
  readonly #lastInOrder = new ChurnMap<string, QueuedCall>();
  readonly #ready = new Fifo<QueuedCall>();
  readonly #waitMs: number;
  readonly #onGivenUp: () => void;
  #size = 0;

  /** A copy that has waited `waitMs` is answered `busy`, which can make others ready. */
  constructor(waitMs: number, onGivenUp: () => void) {
    this.#waitMs = waitMs;
    this.#onGivenUp = onGivenUp;
  }

  get size(): number {
    return this.#size;
  }

  get readyCount(): number {
    return this.#ready.size;
  }

  add(subject: Identified, delivery: DeliveryTerms | undefined, resolve: (verdict: Verdict) => void): void {
    const call = new QueuedCall(subject, delivery, resolve);
    this.#size++;
    call.copyBefore = this.#lastCopy.get(call.subject.id);
    if (call.copyBefore) call.copyBefore.copyAfter = call;
    this.#lastCopy.set(call.subject.id, call);
    if (call.order !== undefined) {
      call.orderBefore = this.#lastInOrder.get(call.order);
      if (call.orderBefore) call.orderBefore.orderAfter = call;
      this.#lastInOrder.set(call.order, call);
    }
    if (this.#unblock(call)) this.#ready.push(call);
    // A consumer would only come back, so its copies wait as long as it takes.
    if (call.copyBefore && !delivery) call.busyTimer = setTimeout(() => this.#giveUp(call), this.#waitMs);
  }

  #giveUp(call: QueuedCall): void {
    answer(call, { status: 'busy' });
    if (call.place === 'blocked') this.#remove(call);
    this.#onGivenUp();
  }

  /** For a call that has been taken. */
  finish(call: QueuedCall, verdict: Verdict): void {
    answer(call, verdict);
    this.#remove(call);
  }

  /** The next call, if it is ready and nothing could come along with it. That is the usual case, and needs no group. */
  takeLone(): QueuedCall | undefined {
    const call = this.#ready.peek();
    if (!call || call.copyAfter || isMoot(call)) return undefined;
    call.place = ALONE;
    return this.#ready.shift();
  }

  /** Up to `limit` keys, in an order in which they may run. Copies and moot calls come along for free. */
  take(limit: number): QueuedCall[] {
    const group: QueuedCall[] = [];
    const firstCopies = new Map<Digest, QueuedCall>();
    let room = limit;
    const admit = (call: QueuedCall): boolean => {
      if (!isMoot(call)) {
        const first = firstCopies.get(call.subject.id);
        if (first && !sharesClaim(first, call)) return false;
        if (!first) {
          if (firstCopies.size >= Math.min(room, call.groupLimit)) return false;
          room = Math.min(room, call.groupLimit);
          firstCopies.set(call.subject.id, call);
        }
      }
      call.place = group;
      group.push(call);
      return true;
    };
    const follow = (call: QueuedCall | undefined): void => {
      if (call?.place !== 'blocked') return;
      if ((call.copyBefore?.place ?? group) === group && (call.orderBefore?.place ?? group) === group) admit(call);
    };
    let followed = 0;
    for (let ready = this.#ready.peek(); ready && admit(ready); ready = this.#ready.peek()) {
      this.#ready.shift();
      for (; followed < group.length; followed++) {
        follow(group[followed]?.copyAfter);
        follow(group[followed]?.orderAfter);
      }
      if (firstCopies.size >= room || limit === 1) break;
    }
    return group;
  }

  /** The group's unanswered calls go back to the front. */
  putBack(group: readonly QueuedCall[]): void {
    for (const call of group.toReversed()) {
      if (call.place !== group) continue;
      call.place = 'blocked';
      if (this.#unblock(call)) this.#ready.unshift(call);
    }
  }

  /** Not for a call that is ready: that one leaves through `take`. */
  #remove(call: QueuedCall): void {
    const { copyBefore, copyAfter, orderBefore, orderAfter, order } = call;
    this.#size--;
    call.place = 'gone';
    if (copyBefore) copyBefore.copyAfter = copyAfter;
    if (copyAfter) copyAfter.copyBefore = copyBefore;
    else setOrDelete(this.#lastCopy, call.subject.id, copyBefore);
    if (orderBefore) orderBefore.orderAfter = orderAfter;
    if (orderAfter) orderAfter.orderBefore = orderBefore;
    else if (order !== undefined) setOrDelete(this.#lastInOrder, order, orderBefore);
    if (copyAfter && this.#unblock(copyAfter)) this.#ready.push(copyAfter);
    if (orderAfter && this.#unblock(orderAfter)) this.#ready.push(orderAfter);
  }

  #unblock(call: QueuedCall): boolean {
    if (call.copyBefore) return false;
    if (call.busyTimer) clearTimeout(call.busyTimer);
    if (call.place !== 'blocked' || call.orderBefore) return false;
    call.place = 'ready';
    return true;
  }
}

function answer(call: QueuedCall, verdict: Verdict): void {
  if (call.isAnswered) return;
  call.isAnswered = true;
  if (call.busyTimer) clearTimeout(call.busyTimer);
  // Now, not when the consumer gets to hear: by then the next of the chain could have started.
  if (call.delivery && breaksChain(verdict)) call.delivery.chain.isBroken = true;
  call.resolve(verdict);
}

function sharesClaim(first: Call, copy: Call): boolean {
  const [one, other] = [first.subject, copy.subject];
  const isSameInput = one.fingerprint === other.fingerprint && one.isRecorded === other.isRecorded;
  const isSameStep = !one.gate || isDeepStrictEqual(one.gate, other.gate);
  return isSameInput && isSameStep && first.delivery?.lane === copy.delivery?.lane;
}

function setOrDelete<K, V>(map: ChurnMap<K, V>, key: K, value: V | undefined): void {
  if (value) map.set(key, value);
  else map.delete(key);
}
