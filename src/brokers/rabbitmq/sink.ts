import type { Channel, ConfirmChannel, Message } from 'amqplib';
import { invalidOption } from '../../core/options.js';
import type { OutgoingMessage, Sink, SinkConnection } from '../../core/sink.js';
import { type RabbitConnection, type RabbitConnectionOptions, requireUrl, withConnection } from './connection.js';

export interface RabbitSinkOptions extends RabbitConnectionOptions {
  /** It must exist, unless `setup` declares it. With `''`, a message's topic is the name of its queue. */
  exchange: string;
  /** Runs on each new connection before publishing, to declare exchanges and bindings. */
  setup?: ((channel: Channel) => Promise<unknown>) | undefined;
}

const CONCURRENCY = 2000;

export function rabbitSink(options: RabbitSinkOptions): Sink {
  requireUrl('rabbitSink', options);
  if (typeof options.exchange !== 'string') throw invalidOption('exchange', 'a name', options.exchange);
  return {
    name: `rabbitmq:${options.exchange}`,
    concurrency: CONCURRENCY,
    connect: (onLost) => withConnection(options, onLost, (connection) => startPublishing(connection, options)),
  };
}

async function startPublishing(
  connection: RabbitConnection,
  { exchange, setup }: RabbitSinkOptions,
): Promise<SinkConnection> {
  const shared = new Publisher(connection, exchange);
  const channel = await shared.channel();
  await setup?.(channel);
  if (exchange !== '') await channel.checkExchange(exchange);

  const solo = new Publisher(connection, exchange);
  let soloTurn: Promise<unknown> = Promise.resolve();
  return {
    send: (message) =>
      shared.publish(message).catch((error: unknown) => {
        if (!(error instanceof ChannelClosed)) throw error;
        // The broker refuses some messages, such as one that is too large, by closing the channel on all that are on
        // the way. Each is sent again by itself, so that only the culprit fails.
        const turn = soloTurn.then(() => solo.publish(message));
        soloTurn = turn.catch(() => {});
        return turn;
      }),
    close: () => connection.close(),
  };
}

class ChannelClosed extends Error {}

interface Open {
  readonly channel: ConfirmChannel;
  /** Why the broker sent each of these message ids back. */
  readonly returned: Map<string, string>;
  closedFor?: string;
}

/** Publishes on a confirm channel, and opens another when the broker has closed it. */
class Publisher {
  readonly #connection: RabbitConnection;
  readonly #exchange: string;
  #opening: Promise<Open> | undefined;

  constructor(connection: RabbitConnection, exchange: string) {
    this.#connection = connection;
    this.#exchange = exchange;
  }

  async channel(): Promise<ConfirmChannel> {
    return (await this.#open()).channel;
  }

  async publish({ id, topic, headers, timestamp, body }: OutgoingMessage): Promise<void> {
    const open = await this.#open();
    const properties = {
      persistent: true,
      mandatory: true,
      messageId: id,
      contentType: 'application/json',
      timestamp: Math.floor(timestamp.getTime() / 1000),
      headers,
    };
    await new Promise<void>((resolve, reject) => {
      if (open.closedFor) throw new ChannelClosed(open.closedFor);
      open.channel.publish(this.#exchange, topic, body, properties, (error) => {
        // An unroutable message is confirmed too, after it has come back.
        const reason = open.returned.get(id);
        open.returned.delete(id);
        if (open.closedFor) reject(new ChannelClosed(open.closedFor));
        else if (reason)
          reject(new Error(`RabbitMQ found no queue for the message (${reason}). Bind one to its topic.`));
        else if (error) reject(new Error('RabbitMQ refused the message. A queue for it may be full.'));
        else resolve();
      });
    });
  }

  #open(): Promise<Open> {
    this.#opening ??= this.#connection.model.createConfirmChannel().then(
      (channel) => {
        const open: Open = { channel, returned: new Map() };
        const close = (error?: Error): void => {
          open.closedFor ??= error?.message ?? 'The channel was closed';
          this.#opening = undefined;
        };
        // Ahead of amqplib's own listener, which fails the unconfirmed messages.
        channel.on('error', close).prependListener('close', close);
        channel.on('return', ({ fields, properties }: Message) => {
          open.returned.set(properties.messageId, (fields as { replyText?: string }).replyText ?? 'returned');
        });
        return open;
      },
      (error: Error) => {
        this.#connection.lose(error);
        throw error;
      },
    );
    return this.#opening;
  }
}
