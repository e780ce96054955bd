import { setTimeout } from 'node:timers/promises';
import { createOnce } from 'onceward';
import { pgStore } from 'onceward/pg';
import { rabbitSink } from 'onceward/rabbitmq';
import pg from 'pg';
import { POOL_SIZE } from '../contender.js';
import { countdown } from '../countdown.js';
import type { Message } from '../workload.js';
import { backlogOf, type Drain, TOPIC } from './drainer.js';
import { observed } from './onceward.js';

const CALLERS = 8;
const LONGEST_PAUSE_MS = 20;

/** From just before a transaction's commit to RabbitMQ's confirmation, while a few callers work with pauses. */
export const drain: Drain = async ({ drainer, database, rabbitUrl, count }) => {
  const pool = new pg.Pool({ connectionString: database, max: POOL_SIZE });
  const once = createOnce({ name: 'bench', store: pgStore(pool) });
  await once.migrate();
  const emittedAt = new Map<string, number>();
  const inHandler = once.atomic('debit', {
    key: (message: Message) => message.id,
    handle: (message, { emit }) =>
      void emittedAt.set(emit(TOPIC, message, { orderBy: message.account }), performance.now()),
  });
  const joined = (message: Message): Promise<unknown> =>
    once.transaction(async (tx) =>
      emittedAt.set(await once.emit(tx, TOPIC, message, { orderBy: message.account }), performance.now()),
    );

  const latencies: number[] = [];
  const { tick, reached: finished } = countdown(count);
  await once.relay(
    observed(rabbitSink({ url: rabbitUrl, exchange: '' }), (id) => {
      latencies.push(performance.now() - (emittedAt.get(id) as number));
      tick();
    }),
  );
  const messages = [...backlogOf(count)].flat();
  const startedAt = performance.now();
  async function caller(): Promise<void> {
    for (let message = messages.pop(); message; message = messages.pop()) {
      await (drainer === 'trickle' ? inHandler(message) : joined(message));
      await setTimeout(message.amount % LONGEST_PAUSE_MS);
    }
  }
  await Promise.all([finished, ...Array.from({ length: CALLERS }, caller)]);
  const elapsedMs = performance.now() - startedAt;
  await once.close();
  await pool.end();
  return { elapsedMs, latencies, sent: count };
};
