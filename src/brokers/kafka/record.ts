import { checkedName, invalidOption } from '../../core/options.js';
import type { Message, Source } from '../../core/source.js';
import { bytesToText } from '../shared/text.js';
import { type Header, toEnvelope } from '../shared/wire.js';

type Bytes = Buffer | null | undefined;

export interface KafkaRecord {
  readonly offset: bigint;
  readonly key: Bytes;
  readonly value: Bytes;
  readonly headers: Iterable<readonly [name: Bytes | string, value: Bytes]>;
  readonly timestamp: number;
}

export interface Group {
  groupId: string;
  topics: readonly string[];
}

const EMPTY = Buffer.alloc(0);

/** A group's offsets outlive changes to its list of topics, and so do its parked messages. */
export function identityOf({ groupId, topics }: Group): Pick<Source, 'name' | 'origin'> {
  if (!Array.isArray(topics) || topics.length === 0) throw invalidOption('topics', 'an array of names', topics);
  for (const topic of topics) checkedName('A topic', topic);
  return { name: `kafka:${checkedName('groupId', groupId)}`, origin: topics.toSorted().join() };
}

export function toMessage(topic: string, { key, value, headers, timestamp }: KafkaRecord): Message {
  const texts: Header[] = [];
  for (const [name, bytes] of headers) if (bytes) texts.push([String(name), bytesToText(bytes)]);
  const orderingKey = key ? bytesToText(key) : undefined;
  const tombstone = value ? undefined : true;
  const envelope = toEnvelope({ topic, headers: texts, sentAt: timestamp, orderingKey, tombstone });
  return { envelope, body: value ?? EMPTY };
}
