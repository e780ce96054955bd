import { randomUUID } from 'node:crypto';
import { digest, joinParts } from './digest.js';
import { encodeJson } from './json.js';
import { type Key, keyParts } from './key.js';
import type { Limits } from './limits.js';
import { invalidOption } from './options.js';
import type { Emitted, Extras } from './outbox.js';
import { tracers } from './tracing.js';

export interface EmitOptions {
  /** Messages of one topic and one such value leave in commit order, and are numbered. */
  orderBy?: Key | undefined;
  headers?: Record<string, string> | undefined;
}

/** Returns the message's id. The message is sent if, and only if, the transaction commits. */
export type Emit = (topic: string, payload: unknown, options?: EmitOptions) => string;

/** What a RabbitMQ routing key and header name can hold, and what fits beside them in one frame. */
const MOST_NAME_BYTES = 255;
const MOST_HEADER_BYTES = 32 * 1024;

export function checkedTopic(topic: string): string {
  if (isName(topic)) return topic;
  throw invalidOption('A topic', `printable text of 1 to ${MOST_NAME_BYTES} bytes`, topic);
}

function isName(name: unknown): boolean {
  return typeof name === 'string' && Buffer.byteLength(name) <= MOST_NAME_BYTES && /^[^\p{Cc}\p{Cs}]+$/u.test(name);
}

/** Everything that a broker could refuse for its form alone is refused here, while the transaction can still fail. */
export function toEmitted(
  { application, limits }: { application: string; limits: Limits },
  topic: string,
  payload: unknown,
  { orderBy, headers: given }: EmitOptions = {},
): Emitted {
  checkedTopic(topic);
  const body = Buffer.from(payloadJson(payload, limits));
  if (given) checkHeaders(given);
  const parts = orderBy === undefined ? undefined : keyParts('orderBy value', orderBy, limits);
  const headers = tracers.get(application)?.emit(topic, given) ?? given;
  const extras: Extras = { orderBy: parts, headers };
  return {
    application,
    id: randomUUID(),
    topic,
    stream: parts ? digest(joinParts([application, topic, ...parts])) : null,
    extras: parts || headers ? Buffer.from(JSON.stringify(extras)) : null,
    body,
  };
}

export const payloadJson = (payload: unknown, limits: Limits): string => encodeJson('The payload', payload, limits);

function checkHeaders(headers: Record<string, string>): void {
  let bytes = 0;
  for (const [name, value] of Object.entries(headers)) {
    if (!isName(name) || name.startsWith('onceward-')) {
      throw invalidOption("A header's name", `up to ${MOST_NAME_BYTES} bytes, not starting with onceward-`, name);
    }
    if (typeof value !== 'string') throw invalidOption(`The type of the header ${name}`, 'string', typeof value);
    bytes += Buffer.byteLength(name + value);
  }
  if (bytes > MOST_HEADER_BYTES) throw invalidOption("The headers' size", `at most ${MOST_HEADER_BYTES} bytes`, bytes);
}
