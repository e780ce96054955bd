// Stored format: JSON kept as bytes, so that no text of a user depends on what the database's encoding can hold.

export function toJsonBytes(value: object): Buffer {
  return Buffer.from(JSON.stringify(value));
}

export function readJson<T>(column: unknown): T | undefined {
  return column === null ? undefined : JSON.parse(String(column));
}
