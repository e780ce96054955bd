import {
  IdempotencyAlreadyInProgressError,
  IdempotencyConfig,
  makeIdempotent,
} from '@aws-lambda-powertools/idempotency';
import { CachePersistenceLayer } from '@aws-lambda-powertools/idempotency/cache';
import { createClient } from '@redis/client';
import type { ContenderFactory } from '../contender.js';
import { provider } from '../provider.js';
import type { Message } from '../workload.js';

/** Its cache layer, which loads no AWS client. That layer cannot validate payloads, so none are. */
export const start: ContenderFactory = async ({ database }) => {
  const client = await createClient({ url: database }).connect();
  const config = new IdempotencyConfig({ eventKeyJmesPath: 'id' });
  // Without a time limit it takes every running call for an orphan, and makes it again.
  config.registerLambdaContext({ getRemainingTimeInMillis: () => 30_000 } as never);
  const charge = makeIdempotent((message: Message) => provider.charge(message, message.id), {
    persistenceStore: new CachePersistenceLayer({ client: client as never }),
    config,
  });
  return {
    // A copy of a call that is still running is refused at once, which counts as its answer.
    call: (message) =>
      charge(message).catch((error) => error instanceof IdempotencyAlreadyInProgressError || Promise.reject(error)),
    close: () => client.close(),
  };
};
