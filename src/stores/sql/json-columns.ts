import type { Envelope } from '../../core/source.js';

// Stored format: JSON kept as bytes, so that no text of a user depends on what the database's encoding can hold.

export function toJsonBytes(value: object): Buffer {
  return Buffer.from(JSON.stringify(value));
}

export function readJson<T>(column: unknown): T | undefined {
  return column === null ? undefined : JSON.parse(String(column));
}

export function readEnvelope(column: unknown): Envelope {
  const envelope = JSON.parse(String(column));
  return { ...envelope, timestamp: envelope.timestamp ? new Date(envelope.timestamp) : undefined };
}
