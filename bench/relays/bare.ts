import { connect } from 'amqplib';
import { backlogOf, countdown, type Drain, TOPIC } from './drainer.js';

const WINDOW = 2000;

/** From memory, persistent and confirmed, with as many on the way as the relay has. */
export const drain: Drain = async ({ rabbitUrl, count }) => {
  const messages = [...backlogOf(count)]
    .flat()
    .map((message) => ({ id: message.id, body: Buffer.from(JSON.stringify(message)) }));
  const connection = await connect(rabbitUrl, { noDelay: true });
  const channel = await connection.createConfirmChannel();
  const { tick, finished } = countdown(count);
  function publishNext(): void {
    const message = messages.pop();
    if (!message) return;
    channel.publish('', TOPIC, message.body, { persistent: true, mandatory: true, messageId: message.id }, () => {
      tick();
      publishNext();
    });
  }
  const startedAt = performance.now();
  for (let started = 0; started < WINDOW; started++) publishNext();
  await finished;
  const elapsedMs = performance.now() - startedAt;
  await connection.close();
  return { elapsedMs, latencies: [], sent: count };
};
