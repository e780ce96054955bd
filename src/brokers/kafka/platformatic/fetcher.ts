import {
  type BaseOptions,
  type Broker,
  type ClusterMetadata,
  ConnectionPool,
  type Consumer,
  FetchIsolationLevels,
  fetchV13,
  ListOffsetTimestamps,
  ResponseError,
} from '@platformatic/kafka';
import { Alarm } from '../../../core/alarm.js';
import { backoffMs } from '../../../core/backoff.js';
import { farewell } from '../../shared/farewell.js';
import { type Assignment, type Place, placeId } from '../assignment.js';
import { readBatches } from './batches.js';
import { explained } from './client.js';

export interface FetchLimits {
  /** For one fetch from one broker. Default: 10 MiB. */
  maxBytes?: number;
  /** Default: 1 MiB. A larger batch still arrives. */
  maxBytesPerPartition?: number;
}

export interface FetcherParts {
  readonly consumer: Consumer;
  readonly options: BaseOptions & FetchLimits;
  readonly topics: readonly string[];
  readonly assignment: Assignment;
  lose(error: unknown): void;
  troubled(error: unknown): void;
}

interface Position extends Place {
  /** Unknown until it has been looked up. */
  offset: bigint | undefined;
  isFetching: boolean;
}

const FETCH_VERSION = 13;
const LONG_POLL_MS = 500;
const OFFSET_OUT_OF_RANGE = 1;
const FIRST_RETRY_MS = 50;
/** About 10 s, which covers the election of a leader. */
const FAILURES_TO_REPORT = 12;
/** Stands where a leader's id would, for metadata and offsets. */
const CLUSTER = -2;

/**
 * Reads the assigned partitions. Not through the client's stream, which lets aborted records through, can skip
 * records at a rebalance, and cannot get past an offset that retention has removed.
 */
export class Fetcher {
  readonly #parts: FetcherParts;
  /** Its own, since a long poll would hold up heartbeats and commits. */
  readonly #pool: ConnectionPool;
  readonly #alarm = new Alarm();
  readonly #busyBrokers = new Set<number>();
  #positions = new Map<string, Position>();
  #shape: string | undefined;
  /** By leader, so that one that is down neither slows the others nor is hidden by them. */
  readonly #setbacks = new Map<number, { failures: number; resumeAt: number }>();
  #isAwaitingRoom = false;
  #isClosed = false;

  constructor(parts: FetcherParts) {
    this.#parts = parts;
    this.#pool = new ConnectionPool(parts.options.clientId, parts.options);
    void this.#run();
  }

  /** A partition that stays is read on from where it was. */
  assign(places: readonly Place[]): void {
    const before = this.#positions;
    this.#positions = new Map(
      places.map((place) => [
        placeId(place),
        before.get(placeId(place)) ?? { ...place, offset: undefined, isFetching: false },
      ]),
    );
    this.#parts.assignment.assign(places);
    this.#alarm.ring();
  }

  async checkBroker(): Promise<void> {
    const fetch = (await this.#parts.consumer.listApis()).find(({ name }) => name === 'Fetch');
    if (fetch && fetch.minVersion <= FETCH_VERSION && FETCH_VERSION <= fetch.maxVersion) return;
    throw new Error(`It lacks version ${FETCH_VERSION} of Fetch, which came with Kafka 3.1. Use onceward/kafkajs`);
  }

  close(): Promise<void> {
    this.#isClosed = true;
    this.#alarm.ring();
    return farewell(() => this.#pool.close());
  }

  async #run(): Promise<void> {
    while (!this.#isClosed) {
      this.#alarm.reset();
      if (!this.#isResting(CLUSTER) && this.#positions.size > 0) await this.#judge(CLUSTER, this.#turn());
      await this.#alarm.sleep(this.#setbacks.size > 0 ? FIRST_RETRY_MS : LONG_POLL_MS);
    }
  }

  async #turn(): Promise<void> {
    const { consumer, topics, assignment } = this.#parts;
    const metadata = await consumer.metadata({ topics: [...topics] });
    this.#checkShape(metadata);
    await this.#locate([...this.#positions.values()].filter(({ offset }) => offset === undefined));
    if (!assignment.hasRoom) return this.#awaitRoom();

    const byLeader = new Map<number, Position[]>();
    for (const position of this.#positions.values()) {
      const leader = metadata.topics.get(position.topic)?.partitions[position.partition]?.leader ?? -1;
      if (
        position.isFetching ||
        position.offset === undefined ||
        this.#busyBrokers.has(leader) ||
        this.#isResting(leader)
      )
        continue;
      if (!byLeader.has(leader)) byLeader.set(leader, []);
      byLeader.get(leader)?.push(position);
    }
    for (const [leader, positions] of byLeader) {
      if (this.#isClosed) return;
      this.#busyBrokers.add(leader);
      for (const position of positions) position.isFetching = true;
      void this.#judge(leader, this.#fetch(metadata.brokers.get(leader), positions, metadata)).finally(() => {
        this.#busyBrokers.delete(leader);
        for (const position of positions) position.isFetching = false;
        this.#alarm.ring();
      });
    }
  }

  #awaitRoom(): void {
    if (this.#isAwaitingRoom) return;
    this.#isAwaitingRoom = true;
    this.#parts.assignment.onRoom(() => {
      this.#isAwaitingRoom = false;
      this.#alarm.ring();
    });
  }

  /** The client does not notice new partitions. Subscribing again has them assigned. */
  #checkShape({ topics }: ClusterMetadata): void {
    const shape = this.#parts.topics
      .map((name) => `${topics.get(name)?.id} ${topics.get(name)?.partitionsCount}`)
      .join();
    this.#shape ??= shape;
    if (shape !== this.#shape) this.#parts.lose(new Error('A topic has more partitions now, or has been made anew'));
  }

  /** Where the group has committed, or else at the start. */
  async #locate(positions: Position[]): Promise<void> {
    if (positions.length === 0) return;
    const topics = this.#parts.topics.map((topic) => ({
      topic,
      partitions: positions.filter((each) => each.topic === topic).map(({ partition }) => partition),
    }));
    const committed = await this.#parts.consumer.listCommittedOffsets({ topics });
    for (const position of positions) {
      const offset = committed.get(position.topic)?.[position.partition] ?? -1n;
      position.offset = offset >= 0n ? offset : await this.#earliest(position);
    }
  }

  async #earliest({ topic, partition }: Place): Promise<bigint | undefined> {
    const query = { topics: [topic], partitions: { [topic]: [partition] }, timestamp: ListOffsetTimestamps.EARLIEST };
    return (await this.#parts.consumer.listOffsets(query)).get(topic)?.[partition];
  }

  async #fetch(broker: Broker | undefined, positions: Position[], metadata: ClusterMetadata): Promise<void> {
    if (!broker) throw new Error(`No broker leads ${positions.map(({ topic, partition }) => `${topic}/${partition}`)}`);
    const { options, assignment, troubled } = this.#parts;
    const { maxBytes = 10 * 2 ** 20, maxBytesPerPartition: partitionMaxBytes = 2 ** 20 } = options;
    const idOf = (topic: string): string => metadata.topics.get(topic)?.id as string;
    const asked = new Map(positions.map((each) => [placeId({ ...each, topic: idOf(each.topic) }), each]));
    const request = positions.map(({ topic, partition, offset }) => ({
      topicId: idOf(topic),
      partitions: [
        { partition, fetchOffset: offset as bigint, partitionMaxBytes, currentLeaderEpoch: -1, lastFetchedEpoch: -1 },
      ],
    }));
    const connection = await this.#pool.get(broker);
    let failure: unknown;
    const response = (await fetchV13.api
      .async(connection, LONG_POLL_MS, 1, maxBytes, FetchIsolationLevels.READ_COMMITTED, 0, -1, request, [], '')
      .catch((error: unknown) => {
        if (!(error instanceof ResponseError) || error.response.errorCode !== 0) throw error;
        failure = error;
        return error.response;
      })) as fetchV13.FetchResponse;

    for (const { topicId, partitions } of response.responses) {
      for (const found of partitions) {
        const position = asked.get(placeId({ topic: topicId, partition: found.partitionIndex })) as Position;
        // It may have been revoked meanwhile, and even assigned again from an earlier offset.
        if (this.#positions.get(placeId(position)) !== position) continue;
        if (found.errorCode === OFFSET_OUT_OF_RANGE) {
          const { topic, partition, offset } = position;
          troubled(
            new Error(`The offset ${offset} of ${topic}/${partition} is not in the log. Reading from its start.`),
          );
          position.offset = (await this.#earliest(position)) ?? offset;
        } else if (found.records?.length) {
          const { records, until } = readBatches(found, position.offset as bigint);
          position.offset = until;
          assignment.add(position, records, until);
          // To the back, since the broker fills `maxBytes` from the front.
          this.#positions.delete(placeId(position));
          this.#positions.set(placeId(position), position);
        }
      }
    }
    if (failure) throw failure;
  }

  #isResting(leader: number): boolean {
    return (this.#setbacks.get(leader)?.resumeAt ?? 0) > performance.now();
  }

  /** Never rejects. One leader's trouble is no reason to rebalance the whole group. */
  async #judge(leader: number, work: Promise<void>): Promise<void> {
    const { consumer, lose, troubled } = this.#parts;
    try {
      await work;
      this.#setbacks.delete(leader);
    } catch (error) {
      if (this.#isClosed) return;
      consumer.clearMetadata();
      const failures = (this.#setbacks.get(leader)?.failures ?? 0) + 1;
      this.#setbacks.set(leader, { failures, resumeAt: performance.now() + backoffMs(failures, FIRST_RETRY_MS, 2000) });
      if (failures % FAILURES_TO_REPORT === 0) (leader === CLUSTER ? lose : troubled)(explained(error));
    }
  }
}
