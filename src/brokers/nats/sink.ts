import { headers as newHeaders } from '@nats-io/transport-node';
import { messageOf } from '../../core/errors.js';
import { invalidOption } from '../../core/options.js';
import type { OutgoingMessage, Sink } from '../../core/sink.js';
import { type Destination, destinations, type HeaderRules, toHeaders } from '../shared/wire.js';
import { ID_HEADER, type Link, type NatsConnectionOptions, requireServers, withConnection } from './connection.js';

export interface NatsSinkOptions extends NatsConnectionOptions {
  /** The subject, or a function that gives it for a message's topic. Default: the message's topic. */
  subject?: Destination | undefined;
}

const CONCURRENCY = 2000;

/** Headers are lines of text, and those that start with `Nats-` are commands to the server. */
const RULES: HeaderRules = {
  fits: (name, value) => /^(?!nats-)[!-9;-~]+$/i.test(name) && value === value.trim() && !/[\r\n]/.test(value),
};

export function natsSink({ subject, ...options }: NatsSinkOptions): Sink {
  requireServers('natsSink', options);
  const subjectOf = destinations('subject', subject);
  return {
    name: 'nats',
    concurrency: CONCURRENCY,
    connect: (onLost) =>
      withConnection(options, onLost, async (link) => ({
        send: async (message) => publish(link, subjectOf(message.topic), message, onLost),
        close: link.close,
      })),
  };
}

async function publish(
  link: Link,
  subject: string,
  message: OutgoingMessage,
  onLost: (error: unknown) => void,
): Promise<void> {
  // A space would end the subject in the protocol's line, and a first $ would address the server's own API.
  if (!/^(?!\$)[^\s.*>]+(\.[^\s.*>]+)*$/.test(subject))
    throw invalidOption('A subject', 'words joined by dots', subject);
  const headers = newHeaders();
  headers.append(ID_HEADER, message.id);
  for (const [name, value] of toHeaders(message, subject, RULES)) headers.append(name, value);
  try {
    const { stream, seq } = await link.client.publish(subject, message.body, { headers });
    // The client takes any JSON for a confirmation, also the answer of a plain subscriber.
    if (!stream || typeof seq !== 'number') throw new Error('no responders but a subscriber that is no stream');
  } catch (error) {
    // A round trip tells whether the connection or the message is at fault, before the relay has to judge.
    await Promise.race([link.connection.flush(), link.connection.closed()]).catch(onLost);
    if (!/not enabled|no responders/i.test(messageOf(error))) throw error;
    throw new Error(`No stream takes the subject ${subject}. Add it to one.`, { cause: error });
  }
}
