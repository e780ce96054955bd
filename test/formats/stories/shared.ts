import { expect } from 'vitest';
import { mailbox } from '../../support/mailbox.js';
import { eventually } from '../../support/waiting.js';

export const key = (input) => input.id;

export function mustNotRun() {
  throw new Error('It ran again.');
}

/** For what a consumer or a relay does by itself. */
export const soon = (check) => eventually(check, 30_000);

export const parkedOf = async (once, consumer) => (await once.admin.parked.list({ consumer })).items;

export const untilNoneParked = (once, consumer) => soon(async () => expect(await parkedOf(once, consumer)).toEqual([]));

/** Has a consumer settle `[body, envelope]` pairs one by one, and stops it. */
export async function feed(once, operation, options, messages) {
  const box = mailbox();
  const consumer = await once.consume(box, operation, options);
  for (const [body, envelope] of messages) await box.send(body, envelope);
  await consumer.stop();
}
