import type { ConsumerConfig, JsMsg } from '@nats-io/jetstream';
import { checkedName, invalidOption } from '../../core/options.js';
import type { Delivery, Receiver, Source, Subscription } from '../../core/source.js';
import { farewell } from '../shared/farewell.js';
import { repeat } from '../shared/repeat.js';
import { Window } from '../shared/window.js';
import { readHeaders, toEnvelope } from '../shared/wire.js';
import { ID_HEADER, type Link, type NatsConnectionOptions, requireServers, withConnection } from './connection.js';

export interface NatsSourceOptions extends NatsConnectionOptions {
  stream: string;
  /** A durable pull consumer with explicit acknowledgements. It must exist. */
  consumer: string;
}

/** The least that the client allows. A stop waits it out, since a pull cannot be withdrawn without losing order. */
const PULL_MS = 1000;
const NANOS_PER_MS = 1e6;

export function natsSource({ stream, consumer, ...options }: NatsSourceOptions): Source {
  requireServers('natsSource', options);
  return {
    name: `nats:${checkedName('stream', stream)}:${checkedName('consumer', consumer)}`,
    subscribe: (receiver) =>
      withConnection(options, receiver.lost, (link) => subscribe(link, stream, consumer, receiver)),
  };
}

function checkConfig({ ack_policy, max_deliver = -1, headers_only }: ConsumerConfig): void {
  if (ack_policy !== 'explicit') {
    throw invalidOption("The NATS consumer's ack_policy", "'explicit', or unfinished messages are lost", ack_policy);
  }
  if (max_deliver > 0) {
    throw invalidOption("The NATS consumer's max_deliver", '-1, or crashes and outages lose messages', max_deliver);
  }
  if (headers_only) throw invalidOption("The NATS consumer's headers_only", 'off', headers_only);
}

async function subscribe(link: Link, stream: string, name: string, receiver: Receiver): Promise<Subscription> {
  const consumer = await link.client.consumers.get(stream, name);
  const { config } = await consumer.info(true);
  checkConfig(config);
  const window = new Window<JsMsg>(receiver.prefetch);
  const ackWaitMs = Math.min(config.ack_wait ?? Infinity, ...(config.backoff ?? [])) / NANOS_PER_MS;
  const keepAlive = (): void => {
    for (const message of window.held) message.working();
  };
  const stopKeepingAlive = repeat(Math.min(ackWaitMs / 3, 60_000), keepAlive, receiver.lost);
  let isWoundDown = false;

  function ack(message: JsMsg): void {
    window.release(message);
    if (!link.connection.isClosed()) message.ack();
  }

  async function pull(): Promise<void> {
    const [least, most] = [Math.ceil(receiver.prefetch / 4), config.max_batch || Infinity];
    for (let room = await window.reserve(least, most); room > 0; room = await window.reserve(least, most)) {
      for await (const message of await consumer.fetch({ max_messages: room, expires: PULL_MS })) {
        room--;
        window.held.add(message);
        if (!window.isShut) receiver.deliver(toDelivery(message, () => ack(message)));
      }
      window.unreserve(room);
    }
  }

  const pulling = pull().catch(receiver.lost);
  return {
    windDown() {
      isWoundDown = true;
      window.shut();
      return farewell(() => pulling);
    },
    close() {
      window.shut();
      stopKeepingAlive();
      // Or they would come again only after `ack_wait`, behind later messages.
      if (isWoundDown && !link.connection.isClosed()) for (const message of window.held) message.nak();
      return link.close();
    },
  };
}

function toDelivery(message: JsMsg, ack: () => void): Delivery {
  const { headers, flaw } = readHeaders(() =>
    Array.from(message.headers ?? [], ([name, values]) => [name, values.at(-1) ?? '']),
  );
  const sentAt = Math.floor(message.info.timestampNanos / NANOS_PER_MS);
  const envelope = toEnvelope({ topic: message.subject, headers, sentAt, idHeader: ID_HEADER });
  const { buffer, byteOffset, byteLength } = message.data;
  return { envelope, flaw, body: Buffer.from(buffer, byteOffset, byteLength), redelivered: message.redelivered, ack };
}
