import { Consumer, type ConsumerOptions, type GroupOptions, type GroupPartitionsAssigner } from '@platformatic/kafka';
import type { Receiver, Source, Subscription } from '../../../core/source.js';
import { farewell } from '../../shared/farewell.js';
import { assignPartitions } from '../assigner.js';
import { Assignment } from '../assignment.js';
import { whenCoordinatorIsReady } from '../joining.js';
import { type Group, identityOf } from '../record.js';
import { type ClientOptions, explained, refusalOf, withDefaults } from './client.js';
import { Fetcher, type FetchLimits } from './fetcher.js';

/** The client's options for a connection, and those of its consumer that cannot weaken a guarantee. */
export type KafkaSourceOptions = ClientOptions & Omit<GroupOptions, 'groupProtocol'> & FetchLimits & Group;

/** How long a dead member's partitions lie idle. */
const SESSION_MS = 20_000;

const bySubscription: GroupPartitionsAssigner = (_, members, __, metadata) => {
  const all = Array.from(members, ([id, { topics = [] }]) => ({ id, topics }));
  const shares = assignPartitions(all, (topic) => metadata.topics.get(topic)?.partitionsCount ?? 0);
  return Array.from(shares, ([memberId, share]) => ({
    memberId,
    assignments: new Map(Array.from(share, ([topic, partitions]) => [topic, { topic, partitions }])),
  }));
};

export function kafkaSource(options: KafkaSourceOptions): Source {
  const identity = identityOf(options);
  const { topics, ...given } = withDefaults(options);
  const { sessionTimeout = SESSION_MS } = given;
  // Joining lasts until the session of a dead member, such as this process before its restart, has run out.
  const settings = {
    requestTimeout: sessionTimeout + 15_000,
    partitionAssigner: bySubscription,
    ...given,
    sessionTimeout,
    groupProtocol: 'classic' as const,
  };
  return {
    ...identity,
    subscribe: (receiver) => whenCoordinatorIsReady(() => subscribe(settings, topics, receiver), refusalOf),
  };
}

async function subscribe(
  options: ConsumerOptions<Buffer, Buffer, Buffer, Buffer>,
  topics: readonly string[],
  receiver: Receiver,
): Promise<Subscription> {
  const consumer = new Consumer(options);
  const lose = (error: unknown): void => receiver.lost(explained(error));
  const assignment = new Assignment(receiver, (offsets) =>
    consumer.commit({ offsets: offsets.map((offset) => ({ ...offset, leaderEpoch: -1 })) }),
  );
  const fetcher = new Fetcher({ consumer, options, topics, assignment, lose, troubled: receiver.troubled });
  consumer.on('error', lose);
  // The client never looks for a coordinator that has moved.
  consumer.on('consumer:heartbeat:error', ({ error }) => lose(error));
  consumer.on('consumer:group:join', ({ assignments = [] }) => {
    fetcher.assign(
      assignments.flatMap(({ topic, partitions }) => partitions.map((partition) => ({ topic, partition }))),
    );
  });

  async function close(): Promise<void> {
    await Promise.all([fetcher.close(), assignment.close()]);
    await farewell(async () => consumer.close(true));
    // A client that could not leave its group stays open.
    await farewell(() => consumer.connections.close());
  }

  try {
    await fetcher.checkBroker();
    await consumer.metadata({ topics: [...topics] });
    consumer.topics.trackAll(...topics);
    await consumer.joinGroup({});
  } catch (error) {
    await close();
    throw explained(error);
  }
  return { windDown: async () => assignment.windDown(), close };
}
