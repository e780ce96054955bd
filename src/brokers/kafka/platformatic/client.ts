import type { BaseOptions } from '@platformatic/kafka';
import { messageOf } from '../../../core/errors.js';
import { invalidOption } from '../../../core/options.js';

export type ClientOptions = Omit<BaseOptions, 'clientId'> & { clientId?: string };

export function withDefaults<Options extends ClientOptions>(options: Options): Options & BaseOptions {
  const { bootstrapBrokers } = options;
  if (!Array.isArray(bootstrapBrokers) || bootstrapBrokers.length === 0) {
    throw invalidOption('bootstrapBrokers', "an array such as ['127.0.0.1:9092']", bootstrapBrokers);
  }
  // Few retries: past those we start over with a new client, and the operator hears of it.
  return { clientId: 'onceward', retries: 3, retryDelay: 200, ...options };
}

/** The client's own messages say only how often something failed. The reason is at the bottom. */
function reasonOf(error: unknown): unknown {
  const inner = error instanceof AggregateError ? error.errors.findLast(Boolean) : (error as Error | undefined)?.cause;
  return inner instanceof Error ? reasonOf(inner) : error;
}

export function explained(error: unknown): unknown {
  const reason = reasonOf(error);
  return reason === error ? error : new Error(messageOf(reason), { cause: error });
}

/** Kafka's name for the error that a broker has answered with. */
export function refusalOf(error: unknown): string | undefined {
  const reason = reasonOf(error);
  return /^Unknown topic /.test(messageOf(reason))
    ? 'UNKNOWN_TOPIC_OR_PARTITION'
    : (reason as { apiId?: string }).apiId;
}
