import { setMaxListeners } from 'node:events';
import type { Limits } from '../core/limits.js';
import { checkedName, type Duration, durationMs } from '../core/options.js';
import { Outage } from '../core/outage.js';
import type { Reporter } from '../core/reporter.js';
import type { Source } from '../core/source.js';
import type { LeaseStore } from '../core/store.js';
import { Feed } from './feed.js';
import { Intake } from './intake.js';
import { Lanes } from './lanes.js';
import { type ConsumeOptions, resolveSettings } from './options.js';
import { Parker } from './parker.js';
import { Reader, type Target } from './reader.js';
import { Retries } from './retries.js';
import type { Solitude } from './solitude.js';
import { Turns } from './turns.js';

export interface Consumer {
  readonly name: string;
  /** Resolves once it has stopped, which it does by itself when an iterable runs out. Rejects if the iterable throws. */
  readonly done: Promise<void>;
  /**
   * Takes no more deliveries and finishes those in hand. After `timeout` (default: 30 s), or if the store is down,
   * it starts no more of them and leaves them to the broker.
   */
  stop(options?: { timeout?: Duration }): Promise<void>;
}

export interface ConsumerHost {
  readonly application: string;
  readonly store: Pick<LeaseStore, 'schema' | 'parking' | 'runs'>;
  readonly limits: Limits;
  readonly reporter: Reporter;
  readonly solitude: Solitude;
}

/** A delivery goes from the feed through intake and reader to its lane, and from there to its operation. */
export async function startConsumer(
  { application, store, limits, reporter, solitude }: ConsumerHost,
  source: Source,
  target: Target,
  options: ConsumeOptions,
): Promise<Consumer> {
  const { decode, prefetch, retry } = resolveSettings(options);
  const consumer = checkedName("A consumer's name", options.name ?? source.name);
  const name = { application, consumer };
  await store.parking.check(application);

  const stopper = new AbortController();
  const stopping = stopper.signal;
  setMaxListeners(0, stopping);
  const { queue } = store.parking;
  const outage = new Outage({ consumer }, store.schema, reporter, stopping);
  const parker = new Parker(name, queue, retry, reporter);
  const reader = new Reader(name, source.name, target, decode, limits);
  const turns = new Turns(name, queue);
  const lanes = new Lanes({ parker, turns, outage, solitude, stopping });
  const intake = new Intake(name, store, reader, lanes, outage);
  const retries = new Retries({ name, queue, turns, reader, lanes, outage, solitude, stopping });
  parker.onWritten = () => retries.lookAgain();
  turns.onMoved = () => retries.lookAgain();

  let sourceError: unknown;
  let beginStop: (timeoutMs: number) => void = () => {};
  const stopRequested = new Promise<number>((resolve) => {
    beginStop = resolve;
  });
  const defaultStopMs = durationMs('timeout', '30s');
  if (source.isBrief) outage.onConfirmed = () => beginStop(defaultStopMs);

  async function onEnded(error: unknown): Promise<void> {
    sourceError = error;
    if (error !== undefined) reporter.sourceFailed(consumer, error);
    await intake.inHand.atMost(0);
    await retries.quiet(source.isBrief ? 0 : undefined);
    beginStop(defaultStopMs);
  }

  const feed = new Feed({ consumer, source, prefetch, intake, outage, reporter, stopping, onEnded });
  await feed.start();
  const retrying = retries.run();

  const stopped = stopRequested.then(async (timeoutMs) => {
    stopper.abort();
    const deadline = setTimeout(() => lanes.abandon(), timeoutMs);
    await Promise.all([feed.windDown(), retrying]);
    await intake.inHand.atMost(0);
    clearTimeout(deadline);
    await Promise.all([feed.close(), intake.bookkeeping.atMost(0)]);
  });
  const done = stopped.then(() => {
    if (sourceError !== undefined) throw sourceError;
  });
  // It has been logged, so not awaiting `done` is no reason to end the process.
  done.catch(() => {});

  return {
    name: consumer,
    done,
    async stop({ timeout = defaultStopMs } = {}) {
      beginStop(durationMs('timeout', timeout));
      await stopped;
    },
  };
}
