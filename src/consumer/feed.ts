import type { Outage } from '../core/outage.js';
import { connectFirst, reconnect } from '../core/reconnect.js';
import type { Reporter } from '../core/reporter.js';
import type { Source, Subscription } from '../core/source.js';
import type { Intake } from './intake.js';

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

  async start(): Promise<void> {
    this.#link = await connectFirst(`consume from ${this.#parts.source.name}`, () => this.#subscribe());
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
    const { consumer, source, prefetch, intake, reporter, stopping, onEnded } = this.#parts;
    let lost: (error?: unknown) => void = () => {};
    const over = new Promise((resolve) => {
      lost = resolve;
    });
    let isSubscribed = false;
    const subscription = await source.subscribe({
      prefetch,
      deliver(delivery) {
        // A stop does not wait for a subscription that is still being made.
        if (isSubscribed || !stopping.aborted) intake.accept(delivery);
      },
      lost,
      troubled: (error) => reporter.sourceTroubled(consumer, error),
      ended: onEnded,
    });
    if (stopping.aborted) {
      await subscription.close();
      throw new Error('The consumer has stopped.');
    }
    isSubscribed = true;
    this.#interrupt = lost;
    return { subscription, over };
  }

  async #watch(): Promise<void> {
    const { consumer, reporter, stopping } = this.#parts;
    while (this.#link) {
      const error = await this.#link.over;
      if (stopping.aborted) return;
      await this.#link.subscription.close();
      this.#link = await reconnect({ who: { consumer }, reporter, stopping }, error, () => this.#resubscribe());
    }
  }

  /** Deliveries that cannot be worked on would only take memory, and use up the broker's delivery limit. */
  async #resubscribe(): Promise<Link | undefined> {
    const { prefetch, intake, outage } = this.#parts;
    return outage.ending || intake.inHand.count > prefetch ? undefined : this.#subscribe();
  }
}
