import { open } from 'node:fs/promises';
import type { IterableMessage } from 'onceward';

export interface Line extends IterableMessage {
  body: Buffer;
}

/** Each line of a JSON Lines file is one delivery. A broken line is delivered too, and ends up parked. */
export async function* readDeliveries(path: string): AsyncGenerator<Line> {
  const file = await open(path);
  // Latin-1 maps each byte to itself, so the consumer gets the bytes that are in the file.
  for await (const text of file.readLines({ encoding: 'latin1' })) {
    const line = text.replace(/^\xEF\xBB\xBF/, '');
    if (/^[ \t]*$/.test(line)) continue;
    const body = Buffer.from(line, 'latin1');
    yield { id: messageIdOf(body), body };
  }
}

function messageIdOf(body: Buffer): string | undefined {
  try {
    const { messageId } = JSON.parse(body.toString());
    return typeof messageId === 'string' && Buffer.byteLength(messageId) <= 255 ? messageId : undefined;
  } catch {
    return undefined;
  }
}
