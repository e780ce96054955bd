import { type fetchV13, IS_CONTROL, IS_TRANSACTIONAL } from '@platformatic/kafka';
import { AbortedFilter, isAbortKey } from '../aborted.js';
import type { KafkaRecord } from '../record.js';

const HAS_LOG_APPEND_TIME = 0b1000;

/** The committed records at and after `from`, and the offset to fetch next. A fetch starts with a whole batch. */
export function readBatches(
  { records: batches, abortedTransactions }: fetchV13.FetchResponsePartition,
  from: bigint,
): { records: KafkaRecord[]; until: bigint } {
  const aborted = new AbortedFilter(abortedTransactions);
  const records: KafkaRecord[] = [];
  let until = from;
  for (const batch of batches ?? []) {
    const { attributes, firstOffset, producerId } = batch;
    const lastOffset = firstOffset + BigInt(batch.lastOffsetDelta);
    if (lastOffset >= until) until = lastOffset + 1n;
    const isMarker = (attributes & IS_CONTROL) !== 0;
    const isAborted =
      (attributes & IS_TRANSACTIONAL) !== 0 &&
      aborted.isAborted(lastOffset, producerId, isMarker && isAbortKey(batch.records[0]?.key));
    if (isMarker || isAborted) continue;
    for (const { offsetDelta, timestampDelta, key, value, headers } of batch.records) {
      const offset = firstOffset + BigInt(offsetDelta);
      const time = attributes & HAS_LOG_APPEND_TIME ? batch.maxTimestamp : batch.firstTimestamp + timestampDelta;
      if (offset >= from) records.push({ offset, key, value, headers, timestamp: Number(time) });
    }
  }
  return { records, until };
}
