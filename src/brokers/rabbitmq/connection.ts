import { type ChannelModel, connect, type Options, type SocketOptions } from 'amqplib';
import { OncewardError } from '../../core/errors.js';
import { FAREWELL_MS } from '../shared/farewell.js';

export interface RabbitConnectionOptions {
  /** An `amqp://` or `amqps://` URL, or amqplib's connection options. */
  url: string | Options.Connect;
  /** amqplib's socket options: `ca`, `cert`, `key`, `credentials` and so on. */
  socketOptions?: SocketOptions | undefined;
}

export interface RabbitConnection {
  readonly model: ChannelModel;
  /** False once it is lost or being closed. */
  readonly isOpen: boolean;
  lose(error?: Error): void;
  /** Waits for `request` only as long as the broker still answers. Never rejects. */
  farewell(request: () => Promise<unknown>): Promise<void>;
  close(lastRequest?: () => Promise<unknown>): Promise<void>;
}

const CONNECT_TIMEOUT_MS = 10_000;

export function requireUrl(factory: string, { url }: RabbitConnectionOptions): void {
  // amqplib would fall back to guest on localhost.
  if (!url) throw new OncewardError('INVALID_OPTION', `${factory} needs a url, such as amqp://127.0.0.1.`);
}

/** Connects and runs `start`, and hangs up if that throws. `onLost` is called once at most. */
export async function withConnection<T>(
  { url, socketOptions }: RabbitConnectionOptions,
  onLost: (error: unknown) => void,
  start: (connection: RabbitConnection) => Promise<T>,
): Promise<T> {
  const hangUp = new AbortController();
  // Not amqplib's own recovery: delivery tags and confirmations belong to one channel.
  const socket = {
    noDelay: true,
    timeout: CONNECT_TIMEOUT_MS,
    ...socketOptions,
    recovery: false,
    signal: hangUp.signal,
  };
  const model = await connect(url, socket);
  const connection = {
    model,
    isOpen: true,
    lose(error?: Error): void {
      if (connection.isOpen) onLost(error ?? new Error('The broker closed the channel'));
      connection.isOpen = false;
    },
    farewell: (request: () => Promise<unknown>): Promise<void> =>
      new Promise((resolve) => {
        if (hangUp.signal.aborted) return resolve();
        const timer = setTimeout(() => hangUp.abort(), FAREWELL_MS);
        const finish = (): void => {
          clearTimeout(timer);
          resolve();
        };
        // A request in flight when the connection drops is never answered.
        model.once('close', finish);
        hangUp.signal.addEventListener('abort', finish);
        request().then(finish, finish);
      }),
    async close(lastRequest?: () => Promise<unknown>): Promise<void> {
      connection.isOpen = false;
      if (lastRequest) await connection.farewell(lastRequest);
      await connection.farewell(() => model.close());
    },
  };
  model.on('error', connection.lose).on('close', connection.lose);
  try {
    return await start(connection);
  } catch (error) {
    await connection.close();
    throw error;
  }
}
