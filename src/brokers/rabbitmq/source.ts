import { type Channel, type ConsumeMessage, connect, type Options, type SocketOptions } from 'amqplib';
import { OncewardError } from '../../core/errors.js';
import { checkedName } from '../../core/options.js';
import type { Receiver, Source, Subscription } from '../../core/source.js';
import { Acks } from './acks.js';
import { toEnvelope } from './envelope.js';

export interface RabbitSourceOptions {
  /** An `amqp://` or `amqps://` URL, or amqplib's connection options. */
  url: string | Options.Connect;
  /** It must exist, unless `setup` declares it. */
  queue: string;
  /** amqplib's socket options: `ca`, `cert`, `key`, `credentials` and so on. */
  socketOptions?: SocketOptions | undefined;
  /** amqplib's options for the consumer. Acknowledgements cannot be turned off. */
  consumeOptions?: Omit<Options.Consume, 'noAck'> | undefined;
  /** Runs on each new channel before consuming, to declare queues and bindings. */
  setup?: ((channel: Channel) => Promise<unknown>) | undefined;
}

const CONNECT_TIMEOUT_MS = 10_000;
/** How long to wait for a broker that has gone silent to answer when we leave. */
const FAREWELL_MS = 5000;

export function rabbitSource(options: RabbitSourceOptions): Source {
  // amqplib would fall back to guest on localhost. The value is not shown, since it holds a password.
  if (!options.url) throw new OncewardError('INVALID_OPTION', 'rabbitSource needs a url, such as amqp://127.0.0.1.');
  return {
    name: `rabbitmq:${checkedName('queue', options.queue)}`,
    subscribe: (receiver) => subscribe(options, receiver),
  };
}

async function subscribe(options: RabbitSourceOptions, receiver: Receiver): Promise<Subscription> {
  const { url, queue, socketOptions, consumeOptions, setup } = options;
  const hangUp = new AbortController();
  // Not amqplib's own recovery: each subscription is one channel, which is what its delivery tags belong to.
  const socket = {
    noDelay: true,
    timeout: CONNECT_TIMEOUT_MS,
    ...socketOptions,
    recovery: false,
    signal: hangUp.signal,
  };
  const connection = await connect(url, socket);
  let isOpen = true;
  const lose = (error?: Error): void => {
    if (isOpen) receiver.lost(error ?? new Error('The broker closed the channel'));
    isOpen = false;
  };
  connection.on('error', lose).on('close', lose);

  /** A request in flight when the connection drops is never answered. */
  const farewell = (request: () => Promise<unknown>): Promise<void> =>
    new Promise((resolve) => {
      if (hangUp.signal.aborted) return resolve();
      const timer = setTimeout(() => hangUp.abort(), FAREWELL_MS);
      const finish = (): void => {
        clearTimeout(timer);
        resolve();
      };
      connection.once('close', finish);
      hangUp.signal.addEventListener('abort', finish);
      request().then(finish, finish);
    });

  try {
    const channel = await connection.createChannel();
    // Later, so that the cause from the connection's own event gets there first.
    channel.on('error', lose).on('close', () => process.nextTick(lose));
    await setup?.(channel);
    await channel.prefetch(receiver.prefetch);
    const acks = new Acks(channel);
    const onMessage = (message: ConsumeMessage | null): void => {
      if (!message) lose(new Error('The broker cancelled the consumer; its queue may have been deleted'));
      if (!message || !isOpen) return;
      const ack = acks.expect(message);
      const { content: body, fields } = message;
      receiver.deliver({ envelope: toEnvelope(message), body, redelivered: fields.redelivered, ack });
    };
    await channel.consume(queue, onMessage, { ...consumeOptions, noAck: false });
    return {
      // Not basic.cancel: that hands a single active consumer's queue to the next, which would overtake what is
      // still in hand here. Without acknowledgements the broker stops by itself, at the prefetch limit.
      windDown() {
        acks.isWithholding = true;
        return farewell(() => channel.checkQueue(queue));
      },
      async close() {
        isOpen = false;
        acks.flush();
        // The channel first: a connection's close can overtake acknowledgements that are still buffered.
        await farewell(() => channel.close());
        await farewell(() => connection.close());
      },
    };
  } catch (error) {
    isOpen = false;
    await farewell(() => connection.close());
    throw error;
  }
}
