import { backoffMs, pause } from '../core/backoff.js';
import { messageOf, OncewardError } from '../core/errors.js';
import type { Reporter } from '../core/reporter.js';
import type { Source, Subscription } from '../core/source.js';
import type { Intake } from './intake.js';
import type { Outage } from './outage.js';

const FIRST_RECONNECT_MS = 100;
const LONGEST_RECONNECT_MS = 5000;

export interface FeedParts {
  readonly consumer: string;
  readonly source: Source;
  readonly prefetch: number;
  readonly intake: Intake;
  readonly outage: Outage;
  readonly reporter: Reporter;
  readonly stopping: AbortSignal;
  onEnded(error: unknown): void;
}

interface Link {
  readonly subscription: Subscription;
  /** Resolves when the subscription is lost or the consumer stops. */
  readonly over: Promise<unknown>;
}

/** Keeps a consumer subscribed to its source. */
export class Feed {
  readonly #parts: FeedParts;
  #link: Link | undefined;
  #watching: Promise<void> | undefined;
  #interrupt: (() => void) | undefined;

  constructor(parts: FeedParts) {
    this.#parts = parts;
    parts.stopping.addEventListener('abort', () => this.#interrupt?.());
  }

  /** The first subscription is not retried: a wrong address or password should fail at start-up. */
  async start(): Promise<void> {
    try {
      this.#link = await this.#subscribe();
    } catch (error) {
      if (error instanceof OncewardError) throw error;
      const problem = `Cannot consume from ${this.#parts.source.name}: ${messageOf(error)}`;
      throw new OncewardError('BROKER_UNAVAILABLE', `${problem}. Check its address, credentials and name.`, error);
    }
    this.#watching = this.#watch();
  }

  /** For after `stopping` has aborted. */
  async windDown(): Promise<void> {
    await this.#watching;
    await this.#link?.subscription.windDown();
  }

  async close(): Promise<void> {
    await this.#link?.subscription.close();
  }

  async #subscribe(): Promise<Link> {
    const { source, prefetch, intake, stopping, onEnded } = this.#parts;
    let lost: (error?: unknown) => void = () => {};
    const over = new Promise((resolve) => {
      lost = resolve;
    });
    const subscription = await source.subscribe({
      prefetch,
      deliver: (delivery) => intake.accept(delivery),
      lost,
      ended: onEnded,
    });
    this.#interrupt = lost;
    if (stopping.aborted) lost();
    return { subscription, over };
  }

  async #watch(): Promise<void> {
    const { consumer, reporter, stopping } = this.#parts;
    while (this.#link) {
      const error = await this.#link.over;
      if (stopping.aborted) return;
      reporter.disconnected({ from: 'broker', consumer, error });
      await this.#link.subscription.close();
      this.#link = await this.#resubscribe();
      if (this.#link) reporter.reconnected({ to: 'broker', consumer });
    }
  }

  async #resubscribe(): Promise<Link | undefined> {
    const { consumer, prefetch, intake, outage, reporter, stopping } = this.#parts;
    let lastProblem: string | undefined;
    for (let tries = 1; ; tries++) {
      await pause(backoffMs(tries, FIRST_RECONNECT_MS, LONGEST_RECONNECT_MS), stopping);
      // Deliveries that cannot be worked on would only take memory, and use up the broker's delivery limit.
      while (outage.ending) await outage.ending;
      if (stopping.aborted) return undefined;
      if (intake.inHand.count > prefetch) continue;
      try {
        return await this.#subscribe();
      } catch (error) {
        // A broker that is down needs one line in the log; a new cause, such as a refused password, needs its own.
        if (messageOf(error) !== lastProblem) reporter.disconnected({ from: 'broker', consumer, error });
        lastProblem = messageOf(error);
      }
    }
  }
}
