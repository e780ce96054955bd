import type { Channel, ConsumeMessage, Options } from 'amqplib';
import { checkedName } from '../../core/options.js';
import type { Receiver, Source, Subscription } from '../../core/source.js';
import { Acks } from './acks.js';
import { type RabbitConnection, type RabbitConnectionOptions, requireUrl, withConnection } from './connection.js';
import { toEnvelope } from './envelope.js';

export interface RabbitSourceOptions extends RabbitConnectionOptions {
  /** It must exist, unless `setup` declares it. */
  queue: string;
  /** amqplib's options for the consumer. Acknowledgements cannot be turned off. */
  consumeOptions?: Omit<Options.Consume, 'noAck'> | undefined;
  /** Runs on each new connection before consuming, to declare queues and bindings. */
  setup?: ((channel: Channel) => Promise<unknown>) | undefined;
}

export function rabbitSource(options: RabbitSourceOptions): Source {
  requireUrl('rabbitSource', options);
  return {
    name: `rabbitmq:${checkedName('queue', options.queue)}`,
    subscribe: (receiver) =>
      withConnection(
        options,
        (error) => receiver.lost(error),
        (connection) => subscribe(connection, options, receiver),
      ),
  };
}

async function subscribe(
  connection: RabbitConnection,
  { queue, consumeOptions, setup }: RabbitSourceOptions,
  receiver: Receiver,
): Promise<Subscription> {
  const { lose } = connection;
  const channel = await connection.model.createChannel();
  // Later, so that the cause from the connection's own event gets there first.
  channel.on('error', lose).on('close', () => process.nextTick(lose));
  await setup?.(channel);
  await channel.prefetch(receiver.prefetch);
  const acks = new Acks(channel);
  const onMessage = (message: ConsumeMessage | null): void => {
    if (!message) lose(new Error('The broker cancelled the consumer; its queue may have been deleted'));
    if (!message || !connection.isOpen) return;
    const ack = acks.expect(message.fields.deliveryTag);
    const { content: body, fields } = message;
    receiver.deliver({ envelope: toEnvelope(message), body, redelivered: fields.redelivered, ack });
  };
  await channel.consume(queue, onMessage, { ...consumeOptions, noAck: false });
  return {
    // Not basic.cancel: that hands a single active consumer's queue to the next, which would overtake what is
    // still in hand here. Without acknowledgements the broker stops by itself, at the prefetch limit.
    windDown() {
      acks.isWithholding = true;
      return connection.farewell(() => channel.checkQueue(queue));
    },
    close() {
      acks.flush();
      // The channel first: a connection's close can overtake acknowledgements that are still buffered.
      return connection.close(() => channel.close());
    },
  };
}
