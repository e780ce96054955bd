import { connect, type Options } from 'amqplib';
import { countdown } from '../countdown.js';
import { backlogOf, type Drain, TOPIC } from './drainer.js';

const WINDOW = 2000;

/** Messages like the relay's, from memory, persistent and confirmed, with as many on the way as the relay has. */
export const drain: Drain = async ({ drainer, rabbitUrl, count }) => {
  const messages = [...backlogOf(count)]
    .flat()
    .map((message) => ({ id: message.id, body: Buffer.from(JSON.stringify(message)) }));
  const connection = await connect(rabbitUrl, { noDelay: true });
  const channel = await connection.createConfirmChannel();
  const { tick, reached: finished } = countdown(count);
  const stamped = (id: string): Options.Publish => ({
    contentType: 'application/json',
    timestamp: Math.floor(Date.now() / 1000),
    headers: { 'onceward-producer': id, 'onceward-stream': id.slice(4), 'onceward-sequence': '1' },
  });
  function publishNext(): void {
    const message = messages.pop();
    if (!message) return;
    const properties = { persistent: true, mandatory: true, messageId: message.id };
    channel.publish(
      '',
      TOPIC,
      message.body,
      drainer === 'bareRabbit' ? Object.assign(properties, stamped(message.id)) : properties,
      () => {
        tick();
        publishNext();
      },
    );
  }
  const startedAt = performance.now();
  for (let started = 0; started < WINDOW; started++) publishNext();
  await finished;
  const elapsedMs = performance.now() - startedAt;
  await connection.close();
  return { elapsedMs, latencies: [], sent: count };
};
