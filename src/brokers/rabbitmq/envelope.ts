import type { ConsumeMessage } from 'amqplib';
import type { Envelope } from '../../core/source.js';
import { bytesToText, headerName, isGarbled } from '../shared/text.js';

/** The broker's counts differ between deliveries of one message. */
const VOLATILE_HEADERS = ['x-delivery-count', 'x-acquired-count'];

const PROPERTIES = ['type', 'contentType', 'contentEncoding', 'correlationId', 'replyTo', 'appId', 'userId'] as const;

/** As seconds this is the year 5138, and as milliseconds 1973. AMQP says seconds; many producers send `Date.now()`. */
const LEAST_MILLISECONDS = 1e11;

export function toEnvelope({ fields, properties }: ConsumeMessage): Envelope {
  const headers: [string, string][] = [];
  const add = (name: string, value: unknown): void => {
    if (value === undefined || value === null) return;
    headers.push([headerName(name, value), toText(value)]);
  };
  for (const [name, value] of Object.entries(properties.headers ?? {})) {
    if (!VOLATILE_HEADERS.includes(name)) add(name, value);
  }
  for (const name of PROPERTIES) if (properties[name] !== undefined) add(`amqp.${name}`, properties[name]);
  const { messageId, timestamp } = properties;
  const isIdGarbled = isGarbled(messageId);
  if (isIdGarbled) add('amqp.messageId', messageId);
  return {
    id: isIdGarbled ? undefined : messageId || undefined,
    topic: fields.routingKey,
    headers: Object.fromEntries(headers),
    timestamp: toDate(timestamp),
  };
}

function toText(value: unknown): string {
  if (Buffer.isBuffer(value)) return bytesToText(value);
  try {
    return typeof value === 'object' ? JSON.stringify(value) : String(value);
  } catch {
    // A throw here would close the channel, again at each redelivery.
    return '(nested too deeply)';
  }
}

function toDate(timestamp: number | undefined): Date | undefined {
  if (!timestamp) return undefined;
  const date = new Date(timestamp < LEAST_MILLISECONDS ? timestamp * 1000 : timestamp);
  return Number.isNaN(date.getTime()) ? undefined : date;
}
