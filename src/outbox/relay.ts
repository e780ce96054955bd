import { randomUUID } from 'node:crypto';
import { checkedTopic } from '../core/emit.js';
import { OncewardError } from '../core/errors.js';
import { type Duration, durationMs, invalidOption, positiveInteger } from '../core/options.js';
import { Outage } from '../core/outage.js';
import { connectFirst, reconnect } from '../core/reconnect.js';
import type { Reporter } from '../core/reporter.js';
import type { Sink, SinkConnection } from '../core/sink.js';
import type { Store } from '../core/store.js';
import { tracers } from '../core/tracing.js';
import { functionSink, type SendFunction } from './function-sink.js';
import { Shift } from './shift.js';

export interface RelayOptions {
  /** Default: all topics. */
  topics?: readonly string[] | undefined;
  /** How many messages may await their confirmation at once. Default: the sink's own; 32 for a function. */
  concurrency?: number | undefined;
  /** How long a confirmation may take before the message counts as refused. Default: 30 s. */
  timeout?: Duration | undefined;
}

export interface Relay {
  /** Sends no more, waits for the confirmations that are due, and hands the lead on. */
  stop(): Promise<void>;
}

export interface RelayHost {
  readonly application: string;
  readonly store: Pick<Store, 'schema' | 'outbox'>;
  readonly reporter: Reporter;
}

interface Link {
  readonly connection: SinkConnection;
  readonly shift: Shift;
  readonly loss: { error: unknown } | undefined;
}

export async function startRelay(
  { application, store, reporter }: RelayHost,
  destination: Sink | SendFunction,
  options: RelayOptions,
): Promise<Relay & { done: Promise<void> }> {
  const sink = typeof destination === 'function' ? functionSink(destination) : destination;
  if (typeof sink?.connect !== 'function') {
    throw new OncewardError('INVALID_OPTION', 'relay() needs a sink, such as rabbitSink(...), or a function.');
  }
  const concurrency = positiveInteger('concurrency', options.concurrency ?? sink.concurrency, 10_000);
  const timeoutMs = durationMs('timeout', options.timeout ?? '30s');
  const name = { application, topics: checkedTopics(options.topics), owner: randomUUID() };
  await store.schema.check();

  const stopper = new AbortController();
  const who = { relay: sink.name };
  const outage = new Outage(who, store.schema, reporter, stopper.signal);

  async function connect(): Promise<Link> {
    let shift: Shift | undefined;
    let loss: Link['loss'];
    const lose = (error: unknown): void => {
      loss ??= { error };
      shift?.end(0);
    };
    const connection = await sink.connect(lose);
    if (stopper.signal.aborted) {
      await connection.close();
      throw new Error('The relay has stopped.');
    }
    shift = new Shift({
      outbox: store.outbox,
      name,
      connection: traced(connection, application, sink.name),
      concurrency,
      timeoutMs,
      onStalled: sink.isConnectionless ? undefined : lose,
      sitOut: (error) => outage.sitOut(error),
      onRefused: ({ row, topic, attempts }, error, retryInMs) =>
        reporter.refused({ ...who, id: String(row), topic, attempts: attempts + 1, retryInMs, error }),
    });
    if (loss) shift.end(0);
    return {
      connection,
      shift,
      get loss() {
        return loss;
      },
    };
  }

  let link: Link | undefined = await connectFirst(`publish to ${sink.name}`, connect);
  async function run(): Promise<void> {
    while (link) {
      if (stopper.signal.aborted) link.shift.end(0);
      await link.shift.run();
      await link.connection.close();
      if (stopper.signal.aborted) return;
      link = await reconnect({ who, reporter, stopping: stopper.signal }, link.loss?.error, connect);
    }
  }
  const done = run();
  return {
    done,
    stop() {
      stopper.abort();
      link?.shift.end(timeoutMs);
      return done;
    },
  };
}

function traced(connection: SinkConnection, application: string, sink: string): SinkConnection {
  return {
    send: (message) =>
      tracers.get(application)?.send(sink, message, () => connection.send(message)) ?? connection.send(message),
    close: () => connection.close(),
  };
}

function checkedTopics(topics: RelayOptions['topics']): string[] | undefined {
  if (topics === undefined) return undefined;
  if (Array.isArray(topics) && topics.length > 0 && topics.length <= 1000)
    return [...new Set(topics.map(checkedTopic))].sort();
  throw invalidOption('topics', 'an array of 1 to 1,000 topics', topics);
}
