import { connect } from 'amqplib';
import type { Timing } from '../measurement.js';
import { LEDGER, type Message, messageStream } from '../workload.js';

export const DRAINERS = {
  toFunction: { label: 'onceward', module: './onceward.js', usesRabbit: false },
  toRabbit: { label: 'onceward', module: './onceward.js', usesRabbit: true },
  trickle: { label: 'emit in a handler', module: './latency.js', usesRabbit: true },
  trickleJoined: { label: 'once.emit', module: './latency.js', usesRabbit: true },
  bareRabbit: { label: 'Bare confirmed publishing', module: './bare.js', usesRabbit: true },
  bareHeaderless: { label: 'Bare, without the headers', module: './bare.js', usesRabbit: true },
  peerReplication: { label: 'pg-transactional-outbox, replication', module: '../peers/outbox.js', usesRabbit: false },
};

export interface RelayEntrant {
  drainer: keyof typeof DRAINERS;
  count: number;
}

export interface RelayAssignment extends RelayEntrant {
  database: string;
  rabbitUrl: string;
}

/** Stores `count` messages, and times how long they take to leave. */
export type Drain = (assignment: RelayAssignment) => Promise<Timing>;

/** The topic, and the queue that it leads to. */
export const TOPIC = 'debited';

export function* backlogOf(count: number): Generator<Message[]> {
  const messageAt = messageStream({ ...LEDGER, repeats: 0 }, 1);
  for (let from = 0; from < count; from += 1000)
    yield Array.from({ length: 1000 }, (_, index) => messageAt(from + index));
}

/** Gives `work` an empty durable queue, and checks that exactly `count` messages are in it afterwards. */
export async function intoQueue<T>(url: string, count: number, work: () => Promise<T>): Promise<T> {
  const connection = await connect(url);
  const channel = await connection.createChannel();
  await channel.assertQueue(TOPIC, { durable: true });
  const result = await work();
  const { messageCount } = await channel.deleteQueue(TOPIC);
  await connection.close();
  if (messageCount !== count) throw new Error(`The queue got ${messageCount} messages instead of ${count}.`);
  return result;
}
