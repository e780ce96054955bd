import type { MaybePromise } from '../core/in-order.js';
import { decodeBody } from '../core/json.js';
import { type Duration, durationMs, positiveInteger, requireFunction } from '../core/options.js';
import type { Envelope } from '../core/source.js';

export interface ConsumeOptions<Message = unknown> {
  /** Parked messages are retried by the consumers with their name. Default: the source's, such as `rabbitmq:debits`. */
  name?: string | undefined;
  /** Default: JSON in UTF-8, with integers past 2^53 as bigint. */
  decode?: ((body: Buffer, delivery: Envelope) => MaybePromise<Message>) | undefined;
  /** The most unacknowledged deliveries. Default: 256. */
  prefetch?: number | undefined;
  retry?: RetryOptions | undefined;
}

/** The defaults add up to about a day. */
export interface RetryOptions {
  /** Tries in all, the first included. Default: 45. */
  attempts?: number | undefined;
  /** The wait after the first failure. It doubles each time. Default: 500 ms. */
  minDelay?: Duration | undefined;
  /** Default: 1 hour. */
  maxDelay?: Duration | undefined;
}

export interface RetryPolicy {
  readonly attempts: number;
  readonly minDelayMs: number;
  readonly maxDelayMs: number;
}

export interface Settings {
  readonly decode: NonNullable<ConsumeOptions['decode']>;
  readonly prefetch: number;
  readonly retry: RetryPolicy;
}

export function resolveSettings({ decode = decodeBody, prefetch = 256, retry = {} }: ConsumeOptions): Settings {
  requireFunction('decode', decode);
  return {
    decode,
    prefetch: positiveInteger('prefetch', prefetch, 10_000),
    retry: {
      attempts: positiveInteger('retry.attempts', retry.attempts ?? 45, 1_000_000),
      minDelayMs: durationMs('retry.minDelay', retry.minDelay ?? '500ms'),
      maxDelayMs: durationMs('retry.maxDelay', retry.maxDelay ?? '1h'),
    },
  };
}
