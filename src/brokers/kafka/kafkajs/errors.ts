import type { KafkaJSProtocolError } from 'kafkajs';

/** Kafka's name for the error that a broker has answered with. */
export function refusalOf(error: unknown): string | undefined {
  if (!(error instanceof Error)) return undefined;
  if (error.name === 'KafkaJSGroupCoordinatorNotFound') return 'COORDINATOR_NOT_AVAILABLE';
  return error.name === 'KafkaJSProtocolError' ? (error as KafkaJSProtocolError).type : refusalOf(error.cause);
}
