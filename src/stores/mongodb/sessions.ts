import { randomUUID } from 'node:crypto';
import type { ClientSession, MongoClient } from 'mongodb';
import type { Clock } from './clock.js';
import type { Ours } from './collections.js';

const ALIVE_MS = 4000;
const RENEW_MS = 1000;
const REAP_EVERY_MS = 500;

/**
 * MongoDB keeps a dead client's transaction, and all that it has written, locked for a minute or more. So our
 * transactions run in sessions that are listed under a lease, and whoever meets a conflict ends those whose lease has
 * lapsed. That can only abort a transaction, so no guarantee rests on it.
 */
export class Sessions {
  readonly #client: MongoClient;
  readonly #holders: Ours;
  readonly #clock: Clock;
  readonly #id = randomUUID();
  /** They stay ours until `close`, or the driver would hand a listed session to the application. */
  readonly #all = new Set<ClientSession>();
  readonly #free: ClientSession[] = [];
  #listed = 0;
  #renewedAt = -Infinity;
  #reapedAt = -Infinity;
  #renewing: Promise<void> | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(client: MongoClient, holders: Ours, clock: Clock) {
    this.#client = client;
    this.#holders = holders;
    this.#clock = clock;
  }

  get #isBusy(): boolean {
    return this.#free.length < this.#all.size;
  }

  take(): ClientSession {
    const session = this.#free.pop() ?? this.#client.startSession({ causalConsistency: false });
    this.#all.add(session);
    return session;
  }

  giveBack(session: ClientSession): void {
    if (this.#all.has(session)) this.#free.push(session);
    else void session.endSession();
  }

  /** For a session whose commit is still on its way, and would upset the next transaction in it. */
  retire(session: ClientSession): void {
    if (this.#all.delete(session)) this.#listed = 0;
  }

  /** For before a transaction that writes. */
  async vouch(): Promise<void> {
    while (this.#listed < this.#all.size || performance.now() - this.#renewedAt > 2 * RENEW_MS) await this.#renew();
    this.#timer ??= setInterval(() => this.#isBusy && this.#renew().catch(() => {}), RENEW_MS).unref();
  }

  #renew(): Promise<void> {
    this.#renewing ??= (async () => {
      const sessions = Array.from(this.#all, ({ id }) => id);
      const until = (await this.#clock.now()) + ALIVE_MS;
      await this.#holders.replaceOne({ _id: this.#id }, { sessions, until }, { upsert: true, writeConcern: { w: 1 } });
      [this.#listed, this.#renewedAt] = [sessions.length, performance.now()];
    })().finally(() => {
      this.#renewing = undefined;
    });
    return this.#renewing;
  }

  /** Never rejects: without the right to end another user's sessions, the server's own limit applies. */
  async reap(): Promise<void> {
    if (performance.now() - this.#reapedAt < REAP_EVERY_MS) return;
    this.#reapedAt = performance.now();
    try {
      const lapsed = { _id: { $ne: this.#id }, until: { $lt: await this.#clock.now() } };
      for (const { _id, sessions } of await this.#holders.find(lapsed, { promoteBuffers: false }).toArray()) {
        // An empty list would end every session of this user.
        if (sessions.length > 0) await this.#client.db('admin').command({ killSessions: sessions });
        await this.#holders.deleteOne({ ...lapsed, _id });
      }
    } catch {}
  }

  async close(): Promise<void> {
    clearInterval(this.#timer);
    this.#timer = undefined;
    const sessions = this.#free.splice(0);
    const wasListed = this.#listed > 0;
    this.#all.clear();
    this.#listed = 0;
    try {
      if (wasListed) await this.#holders.deleteOne({ _id: this.#id }, { timeoutMS: ALIVE_MS });
      await Promise.all(sessions.map((session) => session.endSession()));
    } catch {
      // They are still listed, so they stay out of the driver's pool.
    }
  }
}
