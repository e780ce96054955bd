import type { Broker, Cluster, PartitionAssigner } from 'kafkajs';
import { AbortedFilter, type AbortedTransaction, isAbortKey } from '../aborted.js';

interface FetchedPartition {
  abortedTransactions?: AbortedTransaction[] | null;
  readonly messages: {
    readonly offset: string;
    readonly key: Buffer | null;
    isControlRecord: boolean;
    readonly batchContext?: { producerId: string; inTransaction: boolean };
  }[];
}

/** Brokers that have been wrapped. A cluster hands out the same one many times. */
const wrapped = new WeakSet<object>();

/**
 * kafkajs keeps a fetch's list of aborted transactions to itself, and applies it wrongly. An assigner is the one
 * place where it hands out a consumer's own cluster, and no other client is touched.
 */
export function committedOnly(assigner: PartitionAssigner): PartitionAssigner {
  return (context) => {
    const { cluster } = context;
    if (!wrapped.has(cluster)) {
      wrapped.add(cluster);
      const findBroker: Cluster['findBroker'] = cluster.findBroker.bind(cluster);
      cluster.findBroker = async (query) => wrap(await findBroker(query));
    }
    return assigner(context);
  };
}

function wrap(broker: Broker): Broker {
  if (wrapped.has(broker)) return broker;
  wrapped.add(broker);
  const fetch: Broker['fetch'] = broker.fetch.bind(broker);
  broker.fetch = async (request) => {
    const response: { responses: { partitions: FetchedPartition[] }[] } = await fetch(request);
    for (const { partitions } of response.responses) partitions.forEach(hideAborted);
    return response;
  };
  return broker;
}

/** As control records they are left out, and still move the position on. */
function hideAborted(partition: FetchedPartition): void {
  if (!partition.abortedTransactions?.length) return;
  const filter = new AbortedFilter(partition.abortedTransactions);
  partition.abortedTransactions = [];
  for (const message of partition.messages) {
    const { offset, key, isControlRecord, batchContext } = message;
    if (!batchContext?.inTransaction) continue;
    if (filter.isAborted(BigInt(offset), batchContext.producerId, isControlRecord && isAbortKey(key))) {
      message.isControlRecord = true;
    }
  }
}
