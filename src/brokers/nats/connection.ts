import { type JetStreamClient, type JetStreamOptions, jetstream } from '@nats-io/jetstream';
import { connect, type NatsConnection, type NodeConnectionOptions } from '@nats-io/transport-node';
import { OncewardError } from '../../core/errors.js';
import { farewell } from '../shared/farewell.js';

/** The options of `connect`: `servers`, `tls`, `authenticator` and so on. */
export interface NatsConnectionOptions extends Omit<NodeConnectionOptions, 'reconnect' | 'waitOnFirstConnect'> {
  servers: string | string[];
  /** The options of `jetstream`, such as `domain`. */
  jetstream?: JetStreamOptions | undefined;
}

export interface Link {
  readonly connection: NatsConnection;
  readonly client: JetStreamClient;
  /** Sends what is buffered, and hangs up. Never rejects. */
  close(): Promise<void>;
}

export const ID_HEADER = 'Nats-Msg-Id';

export function requireServers(factory: string, { servers }: NatsConnectionOptions): void {
  // The client would fall back to localhost.
  if (!servers?.length)
    throw new OncewardError('INVALID_OPTION', `${factory} needs servers, such as '127.0.0.1:4222'.`);
}

/** Connects and runs `start`, and hangs up if that throws. */
export async function withConnection<T>(
  { jetstream: jetstreamOptions, ...options }: NatsConnectionOptions,
  onLost: (error: unknown) => void,
  start: (link: Link) => Promise<T>,
): Promise<T> {
  // Not the client's own reconnecting, which gives up after ten tries and drops what was published in between.
  const connection = await connect({ noAsyncTraces: true, ...options, reconnect: false, waitOnFirstConnect: false });
  void connection.closed().then((error) => onLost(error ?? new Error('The connection to NATS was closed')));
  async function close(): Promise<void> {
    await farewell(() => Promise.race([connection.flush(), connection.closed()]));
    await farewell(() => connection.close());
  }
  try {
    // Each package pins its own nats-core, and their types differ whenever one is released ahead of the other.
    const client = jetstream(connection as never, jetstreamOptions);
    return await start({ connection, client, close });
  } catch (error) {
    await close();
    throw error;
  }
}
