import { type EmitOptions, payloadJson, toEmitted } from '../core/emit.js';
import { decodeJson } from '../core/json.js';
import { type Key, keyParts } from '../core/key.js';
import type { Limits } from '../core/limits.js';
import { NO_CLOSING, plainOpening, type Store, type Work } from '../core/store.js';
import { tracers } from '../core/tracing.js';
import type { AtomicDefinition } from '../operations/definition.js';

export interface PublishOptions extends EmitOptions {
  /** One message is sent per topic and key, however often `publish` is called. */
  key: Key;
}

interface Application {
  readonly application: string;
  readonly limits: Limits;
}

interface Publication extends EmitOptions {
  topic: string;
  key: string[];
  payload: unknown;
}

/** Stored format: the name of the operation whose records remember what has been published. */
export const PUBLISH_OPERATION = 'onceward.publish';

/** Headers are left out of the fingerprint: a trace id differs on every retry. */
export const publishDefinition: AtomicDefinition<Publication, string, unknown> = {
  key: ({ topic, key }) => [topic, ...key],
  orderBy: ({ topic, orderBy }) => (orderBy === undefined ? undefined : [topic, orderBy].flat()),
  fingerprint: ({ payload, orderBy }) => [payload, orderBy],
  handleBatch: (publications, { emit }) =>
    publications.map(({ topic, payload, orderBy, headers }) => emit(topic, payload, { orderBy, headers })),
};

export function toPublication(
  { application, limits }: Application,
  topic: string,
  payload: unknown,
  options: PublishOptions,
): Publication {
  const { key, orderBy, headers } = options ?? {};
  return {
    topic,
    key: keyParts('key', key, limits),
    // As it will be sent, so that two payloads with the same JSON are the same message.
    payload: decodeJson(Buffer.from(payloadJson(payload, limits))),
    orderBy: orderBy === undefined ? undefined : keyParts('orderBy value', orderBy, limits),
    // Here, since the batch that emits it is in no caller's context.
    headers: tracers.get(application)?.emit(topic, headers) ?? headers,
  };
}

export async function emitInto<Joinable>(
  store: Store<unknown, Joinable>,
  application: Application,
  tx: Joinable,
  ...[topic, payload, options]: [topic: string, payload: unknown, options?: EmitOptions | undefined]
): Promise<string> {
  const message = toEmitted(application, topic, payload, options);
  const work: Work<unknown> = (transaction) => transaction.lend((_, emit) => emit(message)).then(() => NO_CLOSING);
  await store.join(tx, (transact) => transact(plainOpening(0), work));
  return message.id;
}
