import type { Column, Gate, Position } from '../../core/guard.js';
import type { RelayName, UnsentQuery } from '../../core/outbox.js';
import {
  type Changes,
  type Filter,
  type FirstOf,
  isValue,
  keyOf,
  type Row,
  type RowChange,
  type Selection,
  type Summary,
  type SummaryQuery,
  type Table,
  type Tables,
  type Test,
  type Value,
} from '../transactional/tables.js';
import { lockRows, readRows, writeRows } from './business-rows.js';
import type { Parameter, Queryable } from './connection.js';
import type { Syntax } from './dialect.js';
import { marks, ordering, rows, SAVEPOINT } from './fragments.js';

const OPERATORS = { not: '<>', above: '>', atLeast: '>=', atMost: '<=' } as const;

/** For one INSERT: well under MySQL's smallest usual packet, and under every limit on parameters. */
const MOST_BYTES = 4 * 1024 * 1024;
const MOST_ROWS = 1000;

interface Clause {
  readonly sql: string;
  readonly parameters: Parameter[];
}

/** Table and column names come only from our own code. Values are always parameters. */
export class SqlTables<Db extends Queryable> implements Tables {
  readonly #db: Db;
  readonly #syntax: Syntax<Db>;
  #now: number | undefined;

  constructor(db: Db, syntax: Syntax<Db>) {
    this.#db = db;
    this.#syntax = syntax;
  }

  async now(): Promise<number> {
    this.#now ??= Number((await this.#db.query(`select ${this.#syntax.now} as clock`))[0]?.clock);
    return this.#now;
  }

  async find(
    table: Table,
    filter: Filter,
    { columns, orderBy, isDescending, limit, isDistinct, lock }: Selection,
  ): Promise<Row[]> {
    const where = this.#where(table, filter);
    if (!where) return [];
    const { forUpdate } = this.#syntax;
    const list = columns.map((column) => (table === 'outbox' && column === 'size' ? 'length(body) as size' : column));
    const sql = [
      `select ${isDistinct ? 'distinct ' : ''}${list.join(', ')} from ${lock ? this.#locking(table, filter) : this.#syntax.table(table)}`,
      where.sql,
      orderBy && ordering(orderBy, isDescending),
      limit && `limit ${Math.trunc(limit)}`,
      lock && forUpdate + (forUpdate && lock === 'skip' ? ' skip locked' : ''),
    ];
    return this.#db.query(sql.filter(Boolean).join(' '), where.parameters, lock === 'wait' && table === 'runs');
  }

  async firsts(table: Table, keys: readonly string[], query: FirstOf): Promise<Map<string, unknown>> {
    const firsts = new Map<string, unknown>();
    for (let from = 0; from < keys.length; from += MOST_ROWS) {
      const found = await this.#syntax.firsts(
        this.#db,
        this.#syntax.table(table),
        keys.slice(from, from + MOST_ROWS),
        query,
      );
      for (const row of found) if (row.found !== null) firsts.set(String(row.asked), row.found);
    }
    return firsts;
  }

  async summarize(table: Table, filter: Filter, { by = [], least }: SummaryQuery = {}): Promise<Summary[]> {
    const where = this.#where(table, filter);
    if (!where) return [];
    const sums = ['count(*) as how_many', `${least ? `min(${least})` : 0} as smallest`];
    const found = await this.#db.query(
      `select ${[...by, ...sums].join(', ')} from ${this.#syntax.table(table)} ${where.sql}
       ${by.length > 0 ? `group by ${by.join(', ')}` : 'having count(*) > 0'}`,
      where.parameters,
    );
    return found.map((row) => ({
      by: by.map((column) => String(row[column])),
      count: Number(row.how_many),
      least: Number(row.smallest),
    }));
  }

  insert(table: Table, all: readonly Record<string, Value>[]): Promise<void> {
    return this.#insert(table, all, '');
  }

  ensure(table: Table, all: readonly Record<string, Value>[]): Promise<void> {
    return this.#insert(table, all, this.#syntax.onConflict(keyOf(table), []));
  }

  put(
    table: Table,
    all: readonly Record<string, Value>[],
    columns: readonly string[] = Object.keys(all[0] ?? {}),
  ): Promise<void> {
    const key = keyOf(table);
    return this.#insert(
      table,
      all,
      this.#syntax.onConflict(
        key,
        columns.filter((column) => column !== key),
      ),
    );
  }

  async requireUnlocked(table: Table, ids: readonly string[]): Promise<void> {
    const filter = { id: { among: ids } };
    const where = this.#where(table, filter);
    if (!where) return;
    const select = `select id from ${this.#locking(table, filter)} ${where.sql}`;
    await this.#syntax.lockAtOnce?.(this.#db, select, where.parameters);
  }

  async #insert(table: Table, all: readonly Record<string, Value>[], onConflict: string): Promise<void> {
    const columns = Object.keys(all[0] ?? {});
    for (let from = 0, until = 0; from < all.length; from = until) {
      for (let bytes = 0; until < all.length && until - from < MOST_ROWS; until++) {
        for (const value of Object.values(all[until] ?? {})) if (value instanceof Uint8Array) bytes += value.byteLength;
        if (bytes > MOST_BYTES && until > from) break;
      }
      await this.#db.query(
        `insert into ${this.#syntax.table(table)} (${columns.join(', ')}) values ${rows(until - from, `(${marks(columns.length)})`)} ${onConflict}`,
        all
          .slice(from, until)
          .flatMap((row) => columns.map((column) => this.#parameter(table, column, row[column] ?? null))),
      );
    }
  }

  async update(table: Table, filter: Filter, changes: Changes): Promise<void> {
    const where = this.#where(table, filter);
    if (!where) return;
    const given = Object.entries(changes).flatMap(([column, change]) =>
      change === undefined ? [] : [{ column, change }],
    );
    const sets = given.map(({ column, change }) => `${column} = ${isValue(change) ? '?' : `${column} + ?`}`);
    const values = given.map(({ column, change }) =>
      isValue(change) ? this.#parameter(table, column, change) : change.plus,
    );
    await this.#db.query(`update ${this.#locking(table, filter)} set ${sets.join(', ')} ${where.sql}`, [
      ...values,
      ...where.parameters,
    ]);
  }

  async remove(table: Table, filter: Filter): Promise<void> {
    const where = this.#where(table, filter);
    if (!where) return;
    const [name, locking] = [this.#syntax.table(table), this.#locking(table, filter)];
    // Only the form for several tables takes a hint.
    await this.#db.query(`delete ${name === locking ? '' : `${name} `}from ${locking} ${where.sql}`, where.parameters);
  }

  readReady({ application, topics = [] }: RelayName, query: UnsentQuery): Promise<Row[]> {
    const outbox = this.#syntax.table('outbox');
    return this.#db.query(
      `select id, message_id, topic, stream, sequence, previous, extras, body, created_at, attempts,
         (select 1 from ${outbox} earlier where earlier.stream = ready.stream and earlier.sequence = ready.previous limit 1) as waits
       from (
         select page.*, sum(length(body)) over (order by id rows unbounded preceding) - length(body) as bytes_before from (
           select * from ${outbox} where application = ? and due_at is null and id > ?
           ${topics.length > 0 ? `and topic in (${marks(topics.length)})` : ''} order by id limit ?
         ) page
       ) ready where bytes_before < ? order by id`,
      [application, query.afterRow, ...topics, query.count, query.bytes],
    );
  }

  forgetExpired(from: number, limit: number): Promise<Row[]> {
    return this.#syntax.forgetExpired(this.#db, from, limit);
  }

  readRows(column: Column, gates: readonly Gate[]): Promise<Map<string, Position>> {
    return readRows(this.#db, this.#syntax, column, gates);
  }

  lockRows(column: Column, gates: readonly Gate[]): Promise<Map<string, Position>> {
    return lockRows(this.#db, this.#syntax, column, gates);
  }

  writeRows(column: Column, changes: readonly RowChange[]): Promise<boolean> {
    return writeRows(this.#db, this.#syntax, column, changes);
  }

  async tryRows<T>(work: () => Promise<T>): Promise<T | undefined> {
    const name = 'onceward_rows';
    await this.#db.script(SAVEPOINT.set(name));
    // If a deadlock has ended the whole transaction, the savepoint is gone too, and this throws.
    const result = await work().catch(() => this.#db.script(SAVEPOINT.rollBack(name)).then(() => undefined));
    await this.#db.script(SAVEPOINT.release(name));
    return result;
  }

  #locking(table: Table, filter: Filter): string {
    return this.#syntax.table(table) + ((keyOf(table) in filter && this.#syntax.byKey) || '');
  }

  #parameter(table: Table, column: string, value: Value): Parameter {
    const plain = typeof value === 'bigint' ? String(value) : value;
    return this.#syntax.encode?.(table, column, plain) ?? plain;
  }

  /** Undefined if no row can match. */
  #where(table: Table, filter: Filter): Clause | undefined {
    const terms: string[] = [];
    const parameters: Parameter[] = [];
    const compare = (column: string, operator: string, value: Value): void => {
      terms.push(value === null ? `${column} is ${operator === '=' ? '' : 'not '}null` : `${column} ${operator} ?`);
      if (value !== null) parameters.push(this.#parameter(table, column, value));
    };
    for (const [column, test] of Object.entries(filter)) {
      if (test === undefined) continue;
      if (isValue(test)) {
        compare(column, '=', test);
        continue;
      }
      const { among, ...comparisons }: Test = test;
      for (const [name, value] of Object.entries(comparisons))
        compare(column, OPERATORS[name as keyof typeof OPERATORS], value);
      if (!among) continue;
      if (among.length === 0) return undefined;
      const [sql, ...values] =
        typeof among[0] === 'number'
          ? this.#syntax.amongIntegers(among as number[])
          : [`in (${marks(among.length)})`, ...among.map((value) => this.#parameter(table, column, value))];
      terms.push(`${column} ${sql}`);
      parameters.push(...values);
    }
    return { sql: `where ${terms.join(' and ')}`, parameters };
  }
}
