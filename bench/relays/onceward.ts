import { createOnce, type Sink } from 'onceward';
import { pgStore } from 'onceward/pg';
import { rabbitSink } from 'onceward/rabbitmq';
import pg from 'pg';
import { POOL_SIZE } from '../contender.js';
import { countdown } from '../countdown.js';
import type { Message } from '../workload.js';
import { backlogOf, type Drain, TOPIC } from './drainer.js';

/** The same sink, with a call after each confirmation. */
export function observed(sink: Sink, onConfirmed: (id: string) => void): Sink {
  return {
    ...sink,
    async connect(onLost) {
      const connection = await sink.connect(onLost);
      return { ...connection, send: (message) => connection.send(message).then(() => onConfirmed(message.id)) };
    },
  };
}

/** Every message is ordered by its account. The time includes deleting the last row. */
export const drain: Drain = async ({ drainer, database, rabbitUrl, count }) => {
  const pool = new pg.Pool({ connectionString: database, max: POOL_SIZE });
  const once = createOnce({ name: 'bench', store: pgStore(pool) });
  await once.migrate();
  const fill = once.atomic('fill', {
    key: (page: Message[]) => page[0]?.id,
    handle: (page, { emit }) => {
      for (const message of page) emit(TOPIC, message, { orderBy: message.account });
    },
  });
  for (const page of backlogOf(count)) await fill(page);
  await pool.query('checkpoint');

  const { tick, reached: finished } = countdown(count);
  const startedAt = performance.now();
  const relay = await once.relay(
    drainer === 'toRabbit' ? observed(rabbitSink({ url: rabbitUrl, exchange: '' }), tick) : tick,
  );
  await finished;
  await relay.stop();
  const elapsedMs = performance.now() - startedAt;
  if ((await once.admin.outbox.list()).items.length > 0) throw new Error('Messages were left in the outbox.');
  await once.close();
  await pool.end();
  return { elapsedMs, latencies: [], sent: count };
};
