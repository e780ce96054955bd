import { checkedName, invalidOption, requireFunction } from '../../core/options.js';
import type { Receiver, Source, Subscription } from '../../core/source.js';
import { farewell } from '../shared/farewell.js';
import { Window } from '../shared/window.js';
import { readHeaders, toEnvelope } from '../shared/wire.js';
import { type ConfigOf, type PulsarClient, type PulsarConsumer, type PulsarMessage, watch } from './client.js';
import { Suspicion } from './suspicion.js';

/** Each would acknowledge, redeliver or drop messages behind the consumer's back. */
const UNSAFE = {
  listener: undefined,
  ackTimeoutMs: undefined,
  deadLetterPolicy: undefined,
  autoAckOldestChunkedMessageOnQueueFull: undefined,
} as const;

/** Your client, and the options of its `subscribe`. */
export type PulsarSourceOptions<Client extends PulsarClient> = { client: Client; subscription: string } & Omit<
  ConfigOf<Client['subscribe']>,
  keyof typeof UNSAFE | 'batchReceivePolicy'
>;

const MOST_AT_ONCE = 64;

export function pulsarSource<Client extends PulsarClient>({ client, ...config }: PulsarSourceOptions<Client>): Source {
  requireFunction('client.subscribe', client?.subscribe);
  const { subscription, topic, topics, topicsPattern } = config as Record<string, string | undefined>;
  const from = topicsPattern ?? topics ?? topic;
  if (!from) throw invalidOption('topic, topics or topicsPattern', 'set', from);
  return {
    // Without the topics, or changing those would leave the parked messages to nobody.
    name: `pulsar:${checkedName('subscription', subscription as string)}`,
    origin: String([from].flat().toSorted()),
    async subscribe(receiver) {
      const atOnce = Math.min(MOST_AT_ONCE, Math.ceil(receiver.prefetch / 4));
      const consumer = await client.subscribe({
        subscriptionType: 'Failover',
        subscriptionInitialPosition: 'Earliest',
        ...config,
        ...UNSAFE,
        batchReceivePolicy: { maxNumMessages: atOnce, timeoutMs: 1 },
      } as never);
      return receiveFrom(consumer, atOnce, receiver);
    },
  };
}

function receiveFrom(consumer: PulsarConsumer, atOnce: number, receiver: Receiver): Subscription {
  const window = new Window<PulsarMessage>(receiver.prefetch);
  const suspicion = new Suspicion();
  const unwatch = watch(consumer, receiver.lost);
  let isClosed = false;

  function deliver(message: PulsarMessage): void {
    const topic = message.getTopicName();
    const sentAt = message.getPublishTimestamp();
    const { headers, flaw } = readHeaders(() => Object.entries(message.getProperties()));
    window.held.add(message);
    receiver.deliver({
      envelope: toEnvelope({
        topic: topic.replace(/^persistent:\/\/public\/default\/|-partition-\d+$/g, ''),
        headers,
        sentAt,
        orderingKey: message.getOrderingKey() || message.getPartitionKey(),
      }),
      flaw,
      body: message.getData(),
      redelivered: suspicion.fallsOn(topic, sentAt) || message.getRedeliveryCount() > 0,
      ack() {
        window.release(message);
        suspicion.probation.progressed();
        // One by one: a cumulative acknowledgement would cover what is unfinished. A lost one means a redelivery.
        if (!isClosed) consumer.acknowledge(message).catch(() => {});
      },
    });
  }

  async function pull(): Promise<void> {
    let isBusy = false;
    for (let room = await window.reserve(1, atOnce); room > 0; room = await window.reserve(1, atOnce)) {
      // A batch costs less, but gives up after a moment. Only `receive` can wait without polling.
      const messages: PulsarMessage[] =
        isBusy && room === atOnce ? await consumer.batchReceive() : [await consumer.receive()];
      if (window.isShut) return;
      isBusy = messages.length > 0;
      window.unreserve(room - messages.length);
      messages.forEach(deliver);
    }
  }

  pull().catch(receiver.lost);
  return {
    windDown: async () => window.shut(),
    close() {
      isClosed = true;
      window.shut();
      unwatch();
      return farewell(() => consumer.close());
    },
  };
}
