import type { ConsumerConfig, EachBatchPayload, Kafka, KafkaMessage } from 'kafkajs';
import { Alarm } from '../../../core/alarm.js';
import { requireFunction } from '../../../core/options.js';
import type { Receiver, Source, Subscription } from '../../../core/source.js';
import { farewell } from '../../shared/farewell.js';
import { Assignment } from '../assignment.js';
import { whenCoordinatorIsReady } from '../joining.js';
import { type Group, identityOf, type KafkaRecord } from '../record.js';
import { bySubscription } from './assigner.js';
import { committedOnly } from './committed-only.js';
import { refusalOf } from './errors.js';

/** The options of `kafka.consumer`, except those that would weaken a guarantee. */
export interface KafkajsSourceOptions extends Omit<ConsumerConfig, 'readUncommitted'>, Group {
  kafka: Kafka;
}

/** kafkajs sends heartbeats and notices a stop only between fetches. */
const LONG_POLL_MS = 500;
const PARTITIONS_AT_ONCE = 64;

export function kafkajsSource(options: KafkajsSourceOptions): Source {
  requireFunction('kafka.consumer', options.kafka?.consumer);
  return {
    ...identityOf(options),
    subscribe: (receiver) => whenCoordinatorIsReady(() => subscribe(options, receiver), refusalOf),
  };
}

async function subscribe(
  { kafka, topics, ...config }: KafkajsSourceOptions,
  receiver: Receiver,
): Promise<Subscription> {
  const { partitionAssigners = [bySubscription] } = config;
  const consumer = kafka.consumer({
    maxWaitTimeInMs: LONG_POLL_MS,
    allowAutoTopicCreation: false,
    ...config,
    readUncommitted: false,
    partitionAssigners: partitionAssigners.map(committedOnly),
    retry: { ...config.retry, restartOnFailure: async () => false },
  });
  const assignment = new Assignment(receiver, (offsets) =>
    consumer.commitOffsets(offsets.map((each) => ({ ...each, offset: String(each.offset) }))),
  );
  let isClosing = false;
  let crash: unknown;

  consumer.on(consumer.events.CRASH, ({ payload }) => {
    crash = payload.error;
    receiver.lost(crash);
  });
  consumer.on(consumer.events.GROUP_JOIN, ({ payload }) => {
    const assigned = Object.entries(payload.memberAssignment);
    assignment.assign(assigned.flatMap(([topic, partitions]) => partitions.map((partition) => ({ topic, partition }))));
  });
  // A batch of nothing but markers and aborted records comes only as this event.
  consumer.on(consumer.events.START_BATCH_PROCESS, ({ payload }) => {
    if (payload.batchSize === 0) assignment.add(payload, [], BigInt(payload.lastOffset) + 1n);
  });

  /** Not `pause`, after which kafkajs would sleep for a whole long poll. At a rebalance the heartbeat throws. */
  async function eachBatch({ batch, heartbeat }: EachBatchPayload): Promise<void> {
    assignment.add(batch, batch.messages.map(toRecord), BigInt(batch.lastOffset()) + 1n);
    const room = new Alarm();
    assignment.onRoom(() => room.ring());
    while (!room.hasRung && !isClosing) {
      await heartbeat();
      await room.sleep(LONG_POLL_MS / 5);
    }
  }

  async function close(): Promise<void> {
    await assignment.close();
    isClosing = true;
    await farewell(() => consumer.disconnect());
  }

  try {
    await consumer.connect();
    await consumer.subscribe({ topics: [...topics], fromBeginning: true });
    await consumer.run({ autoCommit: false, partitionsConsumedConcurrently: PARTITIONS_AT_ONCE, eachBatch });
    if (crash) throw crash;
  } catch (error) {
    await close();
    throw error;
  }
  return { windDown: async () => assignment.windDown(), close };
}

function toRecord({ offset, key, value, headers = {}, timestamp }: KafkaMessage): KafkaRecord {
  const pairs = Object.entries(headers).map(
    ([name, each]) => [name, (Array.isArray(each) ? each.at(-1) : each) as Buffer] as const,
  );
  return { offset: BigInt(offset), key, value, headers: pairs, timestamp: Number(timestamp) };
}
