import { Consumer, type ConsumerOptions, type GroupOptions } from '@platformatic/kafka';
import type { Receiver, Source, Subscription } from '../../../core/source.js';
import { farewell } from '../../shared/farewell.js';
import { Assignment } from '../assignment.js';
import { whenCoordinatorIsReady } from '../joining.js';
import { type Group, sourceName } from '../record.js';
import { type ClientOptions, explained, refusalOf, withDefaults } from './client.js';
import { Fetcher, type FetchLimits } from './fetcher.js';

/** The client's options for a connection, and those of its consumer that cannot weaken a guarantee. */
export type KafkaSourceOptions = ClientOptions & Omit<GroupOptions, 'groupProtocol'> & FetchLimits & Group;

/** How long a dead member's partitions lie idle. */
const SESSION_MS = 20_000;

export function kafkaSource(options: KafkaSourceOptions): Source {
  const name = sourceName(options);
  const { topics, ...given } = withDefaults(options);
  const { sessionTimeout = SESSION_MS } = given;
  // Joining lasts until the session of a dead member, such as this process before its restart, has run out.
  const settings = {
    requestTimeout: sessionTimeout + 15_000,
    ...given,
    sessionTimeout,
    groupProtocol: 'classic' as const,
  };
  return {
    name,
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
    await consumer.metadata({ topics: [...topics] });
    consumer.topics.trackAll(...topics);
    await consumer.joinGroup({});
  } catch (error) {
    await close();
    throw explained(error);
  }
  return { windDown: async () => assignment.windDown(), close };
}
