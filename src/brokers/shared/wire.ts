import { messageOf } from '../../core/errors.js';
import { checkedName } from '../../core/options.js';
import type { OutgoingMessage } from '../../core/sink.js';
import type { Envelope } from '../../core/source.js';
import { escaped, headerName, isGarbled } from './text.js';

// Stored format: how a message travels on brokers that have only headers for its id and time.

const ID = 'onceward-id';
/** When it was emitted. Not the broker's own timestamp: retention goes by that, and would delete a late message. */
const TIME = 'onceward-time';
/** Sent only where the destination has another name. */
const TOPIC = 'onceward-topic';
/** JSON of the headers that the broker would refuse or alter. */
const OVERFLOW = 'onceward-headers';

export type Header = [name: string, value: string];

export interface HeaderRules {
  /** Whether the broker and its client pass this header on as it is. */
  fits(name: string, value: string): boolean;
  readonly most?: number;
}

/** One name for all messages, or a function of the message's topic. */
export type Destination = string | ((topic: string) => string);

export function destinations(field: string, given: Destination | undefined): (topic: string) => string {
  if (typeof given === 'function') return (topic) => checkedName(`What ${field} returns`, given(topic));
  if (given !== undefined) checkedName(field, given);
  return (topic) => given ?? topic;
}

export function toHeaders(message: OutgoingMessage, destination: string, rules?: HeaderRules): Header[] {
  const all: Header[] = [
    [ID, message.id],
    [TIME, String(message.timestamp.getTime())],
  ];
  if (destination !== message.topic) all.push([TOPIC, message.topic]);
  all.push(...Object.entries(message.headers));

  const room = (rules?.most ?? Infinity) - 1;
  const plain: Header[] = [];
  const overflow: Header[] = [];
  for (const header of all) {
    const [name, value] = header;
    const isExact = value.isWellFormed() && !isGarbled(value);
    (plain.length < room && isExact && (rules?.fits(name, value) ?? true) ? plain : overflow).push(header);
  }
  if (overflow.length > 0) plain.push([OVERFLOW, escaped(JSON.stringify(Object.fromEntries(overflow)), /[^ -~]/g)]);
  return plain;
}

export const sizeOf = (headers: readonly Header[]): number =>
  headers.reduce((sum, [name, value]) => sum + Buffer.byteLength(name) + Buffer.byteLength(value) + 16, 0);

interface Arrival {
  readonly topic: string;
  /** Of two with one name, the last counts. */
  readonly headers: Iterable<Header>;
  /** The broker's own, in milliseconds. */
  readonly sentAt: number;
  readonly orderingKey?: string | undefined;
  readonly tombstone?: true | undefined;
  /** Where the broker has a header of its own for the producer's id. */
  readonly idHeader?: string;
}

export function toEnvelope(arrival: Arrival): Envelope {
  const headers = new Map<string, string>();
  for (const [name, value] of arrival.headers) headers.set(headerName(name, value), value);
  const take = (name: string): string | undefined => {
    const value = headers.get(name);
    headers.delete(name);
    return value || undefined;
  };
  const overflow = readOverflow(headers.get(OVERFLOW));
  const brokerId = arrival.idHeader && take(arrival.idHeader);
  if (overflow) headers.delete(OVERFLOW);
  for (const [name, value] of overflow ?? []) headers.set(name, value);
  return {
    id: take(ID) ?? brokerId,
    topic: take(TOPIC) ?? arrival.topic,
    timestamp: toDate(Number(take(TIME))) ?? toDate(arrival.sentAt),
    headers: Object.fromEntries(headers),
    orderingKey: arrival.orderingKey || undefined,
    tombstone: arrival.tombstone,
  };
}

/** Anybody can send a header of this name. One that is not ours stays a header like any other. */
function readOverflow(json: string | undefined): Header[] | undefined {
  if (!json?.startsWith('{')) return undefined;
  try {
    const entries = Object.entries(JSON.parse(json));
    return entries.every(([, value]) => typeof value === 'string') ? (entries as Header[]) : undefined;
  } catch {
    return undefined;
  }
}

function toDate(ms: number): Date | undefined {
  const date = new Date(ms);
  return date.getTime() > 0 ? date : undefined;
}

/** A client that throws on one message's headers would do so at each redelivery, and nothing would get past it. */
export function readHeaders(read: () => Header[]): { headers: Header[]; flaw?: unknown } {
  try {
    return { headers: read() };
  } catch (error) {
    const advice = 'A retry runs the message without them.';
    return {
      headers: [],
      flaw: new Error(`The client cannot read its headers: ${messageOf(error)}. ${advice}`, { cause: error }),
    };
  }
}
