export type Row = Record<string, unknown>;

/** In a condition, any value but null. */
export const NOT_NULL: unique symbol = Symbol('not null');

export type ColumnType = 'key' | 'serial' | 'text' | 'long text' | 'integer' | 'bigint';

/** The application's tables, in words that SQL and MongoDB share. Without `tx` a statement runs outside onceward. */
export interface Rows {
  create(table: string, columns: Record<string, ColumnType>, uniqueIndexes?: Record<string, string[]>): Promise<void>;
  insert(tx: unknown, table: string, row: Row): Promise<unknown>;
  /** Books an entry in the ledger. */
  append(tx: unknown, entry: string): Promise<unknown>;
  select(tx: unknown, table: string, where?: Row, orderBy?: string): Promise<Row[]>;
  add(tx: unknown, table: string, where: Row, amounts: Record<string, number>): Promise<unknown>;
  remove(tx: unknown, table: string, where: Row): Promise<unknown>;
  count(table: string): Promise<number>;
  /** Appends to the column `log` of a row, which it makes if need be. */
  extendLog(tx: unknown, table: string, id: number, text: string): Promise<unknown>;
  /** Draws an error from the server. */
  fail(tx: unknown): Promise<unknown>;
}
