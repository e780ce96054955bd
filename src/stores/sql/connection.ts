import type { Connection } from '../transactional/driver.js';
import type { Row } from '../transactional/tables.js';

export type Parameter = string | number | Uint8Array | null;

export interface Queryable {
  /** One statement, with `?` for each parameter. `isHot`: worth preparing, and its result's types cannot change. */
  query(sql: string, parameters?: readonly Parameter[], isHot?: boolean): Promise<Row[]>;
  /** Several statements, in one round trip where the driver can. Returns the rows of the last; only text columns. */
  script(sql: string): Promise<Row[]>;
}

export interface SqlConnection<Tx> extends Connection<Tx>, Queryable {}
