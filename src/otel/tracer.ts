import {
  type Attributes,
  type Context,
  context,
  diag,
  type Histogram,
  INVALID_SPAN_CONTEXT,
  type Meter,
  propagation,
  ROOT_CONTEXT,
  type Span,
  SpanKind,
  type Tracer as SpanMaker,
  SpanStatusCode,
  trace,
} from '@opentelemetry/api';
import { codeOf, messageOf } from '../core/errors.js';
import type { OutgoingMessage } from '../core/sink.js';
import type { Envelope } from '../core/source.js';
import type { Trace, Tracer } from '../core/tracing.js';

type Headers = Readonly<Record<string, string>>;

/** In seconds. The conventions' own, with two more below for a store on the same network. */
const DURATIONS = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1, 2.5, 5, 7.5, 10];
const LAGS = [0.01, 0.05, 0.1, 0.5, 1, 5, 15, 60, 300, 900, 3600, 21_600, 86_400];

const secondsSince = (startedAt: number): number => (performance.now() - startedAt) / 1000;
const errorType = (error: unknown): string => codeOf(error) ?? (error instanceof Error ? error.name : '_OTHER');

/** Samplers, processors and propagators are the application's. None may come between a commit and its answer. */
function quietly<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    diag.error('onceward could not trace', error);
    return undefined;
  }
}

const contextIn = (headers: Headers): Context =>
  quietly(() => propagation.extract(ROOT_CONTEXT, headers)) ?? ROOT_CONTEXT;

/** `party` is a source's or a sink's name. */
function messaging(operation: 'create' | 'send' | 'process', party: string): Attributes {
  const [system] = party.split(':');
  return {
    'messaging.system': system === 'sqs' ? 'aws_sqs' : system,
    'messaging.operation.name': operation,
    'messaging.operation.type': operation,
  };
}

export class OtelTracer implements Tracer {
  readonly #application: Attributes;
  readonly #spans: SpanMaker;
  readonly #recordsKeys: boolean;
  readonly #calls: ReturnType<Meter['createCounter']>;
  readonly #durations: Record<'call' | 'process' | 'send' | 'lag', Histogram>;

  constructor(application: string, spans: SpanMaker, meter: Meter, recordsKeys: boolean) {
    this.#application = { 'onceward.application': application };
    this.#spans = spans;
    this.#recordsKeys = recordsKeys;
    this.#calls = meter.createCounter('onceward.calls', {
      unit: '{call}',
      description: 'Calls and deliveries, by outcome',
    });
    const histogram = (name: string, description: string, explicitBucketBoundaries = DURATIONS): Histogram =>
      meter.createHistogram(name, { unit: 's', description, advice: { explicitBucketBoundaries } });
    this.#durations = {
      call: histogram('onceward.call.duration', 'From a call or a delivery to its outcome'),
      process: histogram('messaging.process.duration', 'From a delivery to its acknowledgement'),
      send: histogram('messaging.client.operation.duration', 'From sending a message to its confirmation'),
      lag: histogram('onceward.consumer.lag', "From a message's timestamp to its delivery", LAGS),
    };
  }

  call(operation: string): Trace {
    const parent = context.active();
    const attributes = { ...this.#application, 'onceward.operation': operation };
    return this.#traceOf(this.#start(operation, { attributes }, parent), parent);
  }

  /** One message at a time, so its producer's span is the parent as well as a link. */
  delivery(source: string, consumer: string, { id, topic, headers, timestamp }: Envelope): Trace {
    const parent = contextIn(headers);
    const metricAttributes = {
      ...this.#application,
      ...messaging('process', source),
      'messaging.consumer.group.name': consumer,
    };
    // A message's id may be its key.
    const attributes = {
      ...metricAttributes,
      'messaging.destination.name': topic,
      'messaging.message.id': this.#recordsKeys ? id : undefined,
    };
    const options = { kind: SpanKind.CONSUMER, attributes, links: linksTo(parent) };
    if (timestamp) this.#durations.lag.record(Math.max(0, Date.now() - Number(timestamp)) / 1000, metricAttributes);
    const span = this.#start(topic ? `process ${topic}` : 'process', options, parent);
    return this.#traceOf(span, parent, (seconds, failure) =>
      this.#durations.process.record(seconds, { ...metricAttributes, ...failure }),
    );
  }

  emit(topic: string, headers: Headers | undefined): Headers | undefined {
    // It has its context from the caller, or from `publish`.
    const fields = quietly(() => propagation.fields()) ?? [];
    if (fields.some((field) => field !== 'baggage' && headers?.[field] !== undefined)) return headers;
    const attributes = {
      ...this.#application,
      ...messaging('create', 'onceward'),
      'messaging.destination.name': topic,
    };
    const span = this.#start(`create ${topic}`, { kind: SpanKind.PRODUCER, attributes });
    const carrier: Record<string, string> = {};
    quietly(() => propagation.inject(trace.setSpan(context.active(), span), carrier));
    quietly(() => span.end());
    return Object.keys(carrier).length > 0 ? { ...carrier, ...headers } : headers;
  }

  /** The headers stay as they were stored, so that a message which is sent twice is the same both times. */
  async send(sink: string, { id, topic, headers }: OutgoingMessage, send: () => Promise<unknown>): Promise<unknown> {
    const parent = contextIn(headers);
    const metricAttributes = { ...this.#application, ...messaging('send', sink) };
    const attributes = { ...metricAttributes, 'messaging.destination.name': topic, 'messaging.message.id': id };
    const span = this.#start(`send ${topic}`, { kind: SpanKind.CLIENT, attributes, links: linksTo(parent) }, parent);
    const startedAt = performance.now();
    let failure: Attributes | undefined;
    try {
      return await context.with(trace.setSpan(parent, span), send);
    } catch (error) {
      failure = this.#fail(span, error);
      throw error;
    } finally {
      quietly(() => span.end());
      this.#durations.send.record(secondsSince(startedAt), { ...metricAttributes, ...failure });
    }
  }

  #start(...args: Parameters<SpanMaker['startSpan']>): Span {
    return quietly(() => this.#spans.startSpan(...args)) ?? trace.wrapSpanContext(INVALID_SPAN_CONTEXT);
  }

  #traceOf(span: Span, parent: Context, onEnd?: (seconds: number, failure: Attributes | undefined) => void): Trace {
    const startedAt = performance.now();
    let isJudged = false;
    /** A delivery that fails may be run again and succeed, so only its last word counts. */
    let lastError: unknown;
    return {
      within: (work) => context.with(trace.setSpan(parent, span), work),
      judged: (operation, key, status, error) => {
        isJudged = true;
        lastError = error;
        const outcome = status ?? (error === undefined ? undefined : 'failed');
        const attributes = { ...this.#application, 'onceward.operation': operation, 'onceward.outcome': outcome };
        span.setAttributes(attributes);
        if (this.#recordsKeys) span.setAttribute('onceward.key', [...key]);
        if (!outcome) return;
        this.#calls.add(1, attributes);
        this.#durations.call.record(secondsSince(startedAt), attributes);
      },
      parked(reason, error) {
        span.setAttribute('onceward.parked.reason', reason);
        lastError = error;
      },
      end: (thrown) => {
        const error = isJudged ? lastError : (thrown ?? lastError);
        const failure = error === undefined ? undefined : this.#fail(span, error);
        quietly(() => span.end());
        onEnd?.(secondsSince(startedAt), failure);
      },
    };
  }

  #fail(span: Span, error: unknown): Attributes {
    const attributes = { 'error.type': errorType(error) };
    span
      .setAttributes(attributes)
      .setStatus({ code: SpanStatusCode.ERROR, ...(this.#recordsKeys && { message: messageOf(error) }) });
    return attributes;
  }
}

function linksTo(parent: Context): { context: ReturnType<Span['spanContext']> }[] {
  const created = trace.getSpanContext(parent);
  return created ? [{ context: created }] : [];
}
