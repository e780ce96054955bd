import { context, propagation, SpanKind, SpanStatusCode, trace } from '@opentelemetry/api';
import { MeterProvider, MetricReader } from '@opentelemetry/sdk-metrics';
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-node';
import express from 'express';
import { Rejection } from 'onceward';
import { idempotency } from 'onceward/express';
import { instrument } from 'onceward/otel';
import { beforeEach, expect, onTestFinished, test } from 'vitest';
import { natsHarness } from '../support/brokers/nats.js';
import { pgHarness, setUp } from '../support/databases.js';
import { listen } from '../support/frameworks/shared.js';
import { mailbox } from '../support/mailbox.js';
import { coded, eventually, signal } from '../support/waiting.js';

const exporter = new InMemorySpanExporter();
new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();
const tracer = trace.getTracer('application');
beforeEach(() => exporter.reset());

const spans = () => exporter.getFinishedSpans();
const named = (name) => spans().filter((span) => span.name === name);
const parentOf = (child) => spans().find((span) => span.spanContext().spanId === child.parentSpanContext?.spanId);
const ancestry = (span) => (span ? [...ancestry(parentOf(span)), span.name] : []);
const inSpan = (name, work) => tracer.startActiveSpan(name, (span) => work().finally(() => span.end()));

class Reader extends MetricReader {
  onShutdown = async () => {};
  onForceFlush = async () => {};
}

test('one trace leads from a request through the outbox and a broker to the consumer’s handler', async () => {
  const shop = await setUp(pgHarness());
  const mail = await setUp(pgHarness(), 'group', { name: 'mail' });
  for (const { once } of [shop, mail]) instrument(once);
  const queue = await natsHarness.create();
  const topic = queue.address.name;

  // What HTTP instrumentation does.
  const app = express().use(express.json(), (request, response, next) => {
    const parent = propagation.extract(context.active(), request.headers);
    const span = tracer.startSpan('POST /orders', { kind: SpanKind.SERVER }, parent);
    response.on('close', () => span.end());
    context.with(trace.setSpan(parent, span), next);
  });
  app.post(
    '/orders',
    idempotency(shop.once, { effects: 'atomic', caller: () => 'secret caller' }),
    (request, response) => {
      request.idempotency.emit(topic, request.body);
      response.status(201).end();
    },
  );
  const { url, close } = await listen(app);
  onTestFinished(close);
  const traceIds = ['a', 'b', 'c'].map((digit) => digit.repeat(32));
  const order = (traceId) =>
    fetch(`${url}/orders`, {
      method: 'POST',
      headers: {
        'content-type': 'application/json',
        'idempotency-key': `secret-${traceId}`,
        traceparent: `00-${traceId}-${'1'.repeat(16)}-01`,
      },
      body: JSON.stringify({ id: `secret order ${traceId}` }),
    });
  await Promise.all(traceIds.map(order));

  const handled = {};
  function handle({ id }, { tx }) {
    handled[id] = trace.getActiveSpan().spanContext().traceId;
    return inSpan('insert', () => mail.book(tx, id).then(() => {}));
  }
  await mail.once.consume(queue.source(), mail.define({ handle }));
  await shop.once.relay(queue.sink());
  await eventually(() => expect([named(`process ${topic}`).length, named(`send ${topic}`).length]).toEqual([3, 3]));

  expect(handled).toEqual(Object.fromEntries(traceIds.map((id) => [`secret order ${id}`, id])));
  const start = ['POST /orders', 'onceward.http', `create ${topic}`];
  for (const span of named('insert')) expect(ancestry(span)).toEqual([...start, `process ${topic}`, 'insert']);
  const [[send], [process]] = [named(`send ${topic}`), named(`process ${topic}`)];
  expect(ancestry(send)).toEqual([...start, `send ${topic}`]);
  expect([parentOf(send).kind, send.kind, process.kind]).toEqual([
    SpanKind.PRODUCER,
    SpanKind.CLIENT,
    SpanKind.CONSUMER,
  ]);
  expect(process.links[0].context.spanId).toBe(process.parentSpanContext.spanId);
  expect(process.attributes).toMatchObject({
    'messaging.system': 'nats',
    'messaging.operation.type': 'process',
    'messaging.destination.name': topic,
    'onceward.operation': 'book',
    'onceward.outcome': 'applied',
  });
  expect(
    JSON.stringify(spans().map(({ name, attributes, events, status }) => [name, attributes, events, status])),
  ).not.toContain('secret');
});

test('publish, emit and external calls each keep their own caller’s trace', async () => {
  const { once } = await setUp(pgHarness());
  instrument(once);
  const charge = once.external('charge', {
    key: (id) => id,
    whenUnknown: 'hold',
    call: () => inSpan('provider', async () => {}),
    record: (_, __, { emit }) => void emit('charged', {}),
  });
  const traceparent = `00-${'d'.repeat(32)}-${'1'.repeat(16)}-01`;
  await Promise.all([
    ...['x', 'y'].map((key) => inSpan(key, () => once.publish(key, {}, { key }))),
    inSpan('z', () => once.transaction((tx) => once.emit(tx, 'z', {}))),
    inSpan('checkout', () => charge(1)),
    once.publish('own', {}, { key: 1, headers: { traceparent } }),
  ]);
  const sent = {};
  await once.relay(({ topic, headers }) => Object.assign(sent, { [topic]: headers }));
  await eventually(() => expect(spans().filter(({ name }) => name.startsWith('send'))).toHaveLength(5));
  for (const key of ['x', 'y', 'z'])
    expect(named(`send ${key}`).map(ancestry)).toEqual([[key, `create ${key}`, `send ${key}`]]);
  expect(ancestry(named('provider')[0])).toEqual(['checkout', 'charge', 'provider']);
  expect(ancestry(named('send charged')[0])).toEqual(['checkout', 'charge', 'create charged', 'send charged']);
  expect(sent.own).toEqual({ traceparent });
});

test.each([false, true])(
  'a failure is an error and a rejection is not; keys and texts with recordKeys: %s',
  async (recordKeys) => {
    const { once, define } = await setUp(pgHarness());
    instrument(once, { recordKeys });
    const op = define({
      handle: ({ id }) => Promise.reject(id === 'poor' ? new Rejection('no') : new RangeError('secret')),
    });
    for (const input of [{ id: 'poor' }, { id: 'secret' }, {}]) await op(input).catch(() => {});
    const box = mailbox();
    await once.consume(box, op, { retry: { attempts: 1 } });
    for (const body of [{ id: 'secret' }, 'secret']) await box.send(body, { id: 'secret' });
    const told = spans().map(({ attributes: a, status }) => [
      a['onceward.outcome'],
      a['onceward.parked.reason'],
      a['error.type'],
      status.code,
    ]);
    const { UNSET, ERROR } = SpanStatusCode;
    expect(told).toEqual([
      ['rejected', undefined, undefined, UNSET],
      ['failed', undefined, 'RangeError', ERROR],
      [undefined, undefined, 'INVALID_KEY', ERROR],
      ['failed', 'failed', 'RangeError', ERROR],
      [undefined, 'undecodable', 'SyntaxError', ERROR],
    ]);
    expect(JSON.stringify(spans().map(({ attributes, status }) => [attributes, status])).includes('secret')).toBe(
      recordKeys,
    );
  },
);

test.each(['onStart', 'onEnd'])('a processor whose %s throws changes no outcome', async (hook) => {
  const { once, define, ledger } = await setUp(pgHarness());
  const processor = { onStart() {}, onEnd() {}, [hook]: () => expect.unreachable() };
  instrument(once, { tracerProvider: new NodeTracerProvider({ spanProcessors: [processor] }) });
  const [op, box, sent] = [define(), mailbox(), signal()];
  await op({ id: 'called' });
  await once.consume(box, op);
  await box.send({ id: 'delivered' });
  await once.publish('t', {}, { key: 1 });
  await once.relay(sent.fire);
  await sent;
  await eventually(async () =>
    expect([await ledger(), (await once.admin.outbox.list()).items]).toEqual([['called', 'delivered'], []]),
  );
});

test('metrics have outcomes, latency, parked counts and lag', async () => {
  const { once, define } = await setUp(pgHarness());
  const reader = new Reader();
  instrument(once, { meterProvider: new MeterProvider({ readers: [reader] }) });
  const box = mailbox();
  await once.consume(box, define());
  for (const body of [{ id: 1 }, { id: 1 }, { id: 2 }, 'broken'])
    await box.send(body, { timestamp: new Date(Date.now() - 100_000) });
  await once.transaction((tx) => once.emit(tx, 't', {}));
  const { resourceMetrics, errors } = await reader.collect();
  const points = (name, by) =>
    Object.fromEntries(
      resourceMetrics.scopeMetrics[0].metrics
        .find(({ descriptor }) => descriptor.name === name)
        .dataPoints.map(({ attributes, value }) => [attributes[`onceward.${by}`], value]),
    );
  expect(errors).toEqual([]);
  expect(points('onceward.calls', 'outcome')).toEqual({ applied: 2, replayed: 1 });
  expect(points('onceward.call.duration', 'outcome').applied.count).toBe(2);
  expect(points('messaging.process.duration', 'application').shop.count).toBeGreaterThan(0);
  expect(points('onceward.consumer.lag', 'application').shop.min).toBeGreaterThanOrEqual(100);
  expect(points('onceward.parked.messages', 'state')).toEqual({ parked: 1, retrying: 0, held: 0, early: 0 });
  expect(points('onceward.outbox.messages', 'state').waiting).toBe(1);
  expect(points('onceward.outbox.lag', 'application').shop).toBeGreaterThanOrEqual(0);
});

test('without it there are no spans and no headers, and it ends with its application', async () => {
  const { once, replica } = await setUp(pgHarness());
  const stop = instrument(once);
  expect(() => instrument(once)).toThrow(expect.objectContaining(coded('INVALID_OPTION')));
  stop();
  await inSpan('request', () => once.publish('t', {}, { key: 1 }));
  expect([spans().map(({ name }) => name), (await once.admin.outbox.list()).items[0].headers]).toEqual([
    ['request'],
    undefined,
  ]);
  instrument(once);
  await once.close();
  expect(instrument(replica())).toBeTypeOf('function');
});
