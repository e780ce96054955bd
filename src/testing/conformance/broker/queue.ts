import { expect, onTestFinished } from 'vitest';
import type { Consumer, Delivery, Receiver, Source, Subscription } from '../../../index.js';
import type { StoreHarness } from '../harness/harness.js';
import { sqliteHarness } from '../harness/sqlite.js';
import { type Context, type Entry, setUp, type TestOperation } from '../support/application.js';
import type { Mode } from '../support/modes.js';
import { startProxy, type TcpProxy } from '../support/proxy.js';
import { eventually, type Signal, signal } from '../support/waiting.js';
import type { BrokerHarness, SourceQueue } from './harness.js';

export async function expectBacklog(queue: SourceQueue, count: number): Promise<void> {
  await eventually(async () => expect((await queue.consumers?.()) ?? 0).toBe(0));
  await eventually(async () => expect(await queue.backlog()).toBe(count), 10_000);
}

interface WatchedSource extends Source {
  /** Fires when the broker has stopped delivering. */
  readonly woundDown: Signal;
  delivered: number;
  reach(count: number): Promise<void>;
}

/** The same source, which counts its deliveries. */
export function watched(source: Source): WatchedSource {
  const reach = (count: number): Promise<void> => eventually(() => expect(spy.delivered).toBe(count));
  const spy: WatchedSource = { ...source, name: source.name, subscribe, reach, woundDown: signal(), delivered: 0 };
  async function subscribe(receiver: Receiver): Promise<Subscription> {
    function deliver(delivery: Delivery): void {
      spy.delivered++;
      receiver.deliver(delivery);
    }
    const subscription = await source.subscribe({ ...receiver, deliver });
    return { windDown: () => subscription.windDown().then(spy.woundDown.fire), close: () => subscription.close() };
  }
  return spy;
}

export const byNumber = (a: string, b: string): number => Number(a) - Number(b);

export async function proxyFor({ url }: SourceQueue): Promise<TcpProxy> {
  const proxy = await startProxy(url);
  onTestFinished(proxy.close);
  return proxy;
}

export interface QueueContext<Queue> extends Context {
  readonly queue: Queue;
  /** The ledger in the order of its commits. `ledger` is sorted where the broker keeps no order. */
  booked(): Promise<string[]>;
  /** Books one message at a time. It fires `started`, and waits for `finish`. */
  readonly gated: TestOperation<Entry>;
  readonly started: Signal;
  readonly finish: Signal;
  send(ids: (string | number)[]): Promise<unknown>;
  /** Whatever was not acknowledged is back in the queue once its consumer has gone. */
  expectAllAcknowledged(consumer: Consumer): Promise<void>;
}

/** An application with a ledger, and an empty queue. */
export async function setUpQueue<Queue extends SourceQueue>(
  harness: BrokerHarness<Queue>,
  mode?: Mode,
  store: StoreHarness = sqliteHarness,
): Promise<QueueContext<Queue>> {
  const context = await setUp(store, mode);
  const queue = await harness.create();
  const { once, book, ledger, define } = context;
  const [started, finish] = [signal(), signal()];
  async function handle(m: Entry, { tx }: { tx: unknown }): Promise<void> {
    started.fire();
    await finish;
    await book(tx, m.id);
  }
  return {
    ...context,
    queue,
    booked: ledger,
    ledger: async () => (harness.capabilities.keepsOrder ? ledger() : (await ledger()).toSorted(byNumber)),
    started,
    finish,
    gated: define({ handle, orderBy: () => 'one lane' }, once, 'gated'),
    send: (ids) => queue.publish(ids.map((id) => ({ body: JSON.stringify({ id }) }))),
    async expectAllAcknowledged(consumer) {
      await consumer.stop();
      await expectBacklog(queue, 0);
    },
  };
}
