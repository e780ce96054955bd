/** `?, ?, ?` */
export function marks(count: number): string {
  return Array(count).fill('?').join(', ');
}

/** `row, row, row`, for a VALUES list. */
export function rows(count: number, row: string): string {
  return Array(count).fill(row).join(', ');
}

/** A subquery for the next place in a lane. Takes the lane twice as a parameter. */
export function laneEnd(parked: string): string {
  return `coalesce((select place + 1 from ${parked} where lane between ? and ? order by lane desc, place desc limit 1), 0)`;
}

/**
 * A subquery for `column` of the first parked message in a lane. With a plain equality PostgreSQL may walk the
 * primary key instead of the lane index, and read every message of one long lane for each lookup of another.
 */
export function laneHead(parked: string, column: string, lane: string): string {
  return `(select head.${column} from ${parked} head where head.lane between ${lane} and ${lane} order by head.lane, head.place, head.id limit 1)`;
}

export function quoteName(identifier: string): string {
  return `"${identifier.replaceAll('"', '""')}"`;
}

/** PostgreSQL keeps some digests as uuids, and writes those with dashes. */
export function toDigest(column: unknown): string {
  return String(column).replaceAll('-', '');
}
