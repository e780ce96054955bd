import { setTimeout } from 'node:timers/promises';
import { connect } from 'amqplib';
import type { Consumer, Source } from 'onceward';
import { rabbitSource } from 'onceward/rabbitmq';
import type { Line } from './deliveries.js';

const QUEUE = 'onceward-payments';

/** Plays the producer, then consumes until the queue is empty. */
export async function throughRabbit(
  url: string,
  lines: AsyncIterable<Line>,
  consume: (source: Source) => Promise<Consumer>,
): Promise<void> {
  const connection = await connect(url);
  try {
    const channel = await connection.createConfirmChannel();
    await channel.assertQueue(QUEUE, { durable: true });
    for await (const { id, body } of lines) {
      const hasRoom = channel.sendToQueue(QUEUE, body, { persistent: true, ...(id && { messageId: id }) });
      if (!hasRoom) await channel.waitForConfirms();
    }
    await channel.waitForConfirms();

    const consumer = await consume(rabbitSource({ url, queue: QUEUE }));
    while ((await channel.checkQueue(QUEUE)).messageCount > 0) await setTimeout(50);
    await consumer.stop();
  } finally {
    await connection.close();
  }
}
