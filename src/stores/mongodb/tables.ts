import type { AnyBulkWriteOperation, Db, Document } from 'mongodb';
import type { Column, Gate, Position } from '../../core/guard.js';
import type { RelayName, UnsentQuery } from '../../core/outbox.js';
import type {
  Changes,
  Filter,
  FirstOf,
  Row,
  RowChange,
  Selection,
  Summary,
  SummaryQuery,
  Table,
  Tables,
  Value,
} from '../transactional/tables.js';
import { lockDocuments, readDocuments, writeDocuments } from './business-documents.js';
import type { Clock } from './clock.js';
import type { Collections } from './collections.js';
import type { MongoConnection } from './connection.js';
import { fieldOf, sortOf, toDocument, toQuery, toRow, toUpdate } from './queries.js';

export interface MongoParts {
  readonly db: Db;
  readonly collections: Collections;
  readonly clock: Clock;
}

const UNSENT_COLUMNS = [
  'id',
  'message_id',
  'topic',
  'stream',
  'sequence',
  'previous',
  'extras',
  'body',
  'created_at',
  'attempts',
];

/** A collection for each table. Where SQL would wait for a lock, a transaction here fails. */
export class MongoTables implements Tables {
  readonly #parts: MongoParts;
  readonly #connection: MongoConnection;
  #now: number | undefined;

  constructor(parts: MongoParts, connection: MongoConnection) {
    this.#parts = parts;
    this.#connection = connection;
  }

  get #within() {
    return { session: this.#connection.session };
  }

  async now(): Promise<number> {
    this.#now ??= await this.#parts.clock.now();
    return this.#now;
  }

  async find(
    table: Table,
    filter: Filter,
    { columns, orderBy = [], isDescending, limit, isDistinct, lock }: Selection,
  ): Promise<Row[]> {
    const query = toQuery(table, filter);
    if (!query) return [];
    const collection = this.#parts.collections(table);
    // Only a write keeps others off a document.
    if (lock === 'wait') await collection.updateMany(query, { $inc: { touches: 1 } }, this.#within);
    if (isDistinct) {
      const [column = ''] = columns;
      const stages = [{ $match: query }, { $group: { _id: `$${column}` } }, { $sort: { _id: 1 } }, { $limit: limit }];
      return (await collection.aggregate(stages, this.#within).toArray()).map(({ _id }) => ({ [column]: _id }));
    }
    const projection: Document = Object.fromEntries(columns.map((column) => [fieldOf(table, column), 1]));
    if (table === 'outbox' && projection.size) projection.size = { $binarySize: '$body' };
    const options = {
      ...this.#within,
      projection,
      sort: sortOf(table, orderBy, isDescending),
      limit: limit ?? 0,
      batchSize: 10_000,
    };
    return (await collection.find(query, options).toArray()).map((document) => toRow(table, columns, document));
  }

  async firsts(
    table: Table,
    keys: readonly string[],
    { by, orderBy, column, isDescending }: FirstOf,
  ): Promise<Map<string, unknown>> {
    if (keys.length === 0) return new Map();
    const stages = [
      { $match: { [by]: { $in: keys } } },
      { $sort: sortOf(table, [by, ...orderBy], isDescending) },
      { $group: { _id: `$${by}`, found: { $first: `$${fieldOf(table, column)}` } } },
    ];
    const found = await this.#parts
      .collections(table)
      .aggregate(stages, { ...this.#within, batchSize: keys.length + 1 })
      .toArray();
    return new Map(found.map(({ _id, found }) => [_id, found]));
  }

  async summarize(table: Table, filter: Filter, { by = [], least }: SummaryQuery = {}): Promise<Summary[]> {
    const query = toQuery(table, filter);
    if (!query) return [];
    const group = {
      _id: Object.fromEntries(by.map((column) => [column, `$${column}`])),
      count: { $sum: 1 },
      ...(least && { least: { $min: `$${least}` } }),
    };
    const found = await this.#parts
      .collections(table)
      .aggregate([{ $match: query }, { $group: group }], this.#within)
      .toArray();
    return found.map(({ _id, count, least = 0 }) => ({
      by: by.map((column) => _id[column]),
      count,
      least,
    }));
  }

  async insert(table: Table, rows: readonly Record<string, Value>[]): Promise<void> {
    if (rows.length === 0) return;
    const documents = rows.map((row) => toDocument(table, row));
    if (documents[0]?._id === undefined) {
      // Beside the transaction, or every two that insert would conflict. A failover that undoes this undoes them too.
      const options = { returnDocument: 'after', upsert: true, writeConcern: { w: 1 } } as const;
      const counter = await this.#parts
        .collections('counters')
        .findOneAndUpdate({ _id: table }, { $inc: { value: rows.length } }, options);
      for (const [index, document] of documents.entries())
        document._id = Number(counter?.value) - rows.length + index + 1;
    }
    await this.#parts.collections(table).insertMany(documents as never[], this.#within);
  }

  ensure(table: Table, rows: readonly Record<string, Value>[]): Promise<void> {
    return this.put(table, rows, []);
  }

  async put(table: Table, rows: readonly Record<string, Value>[], columns?: readonly string[]): Promise<void> {
    const writes = rows.map((row): AnyBulkWriteOperation<never> => {
      const { _id, ...fields } = toDocument(table, row);
      const those = (isSet: boolean): Document =>
        Object.fromEntries(Object.entries(fields).filter(([name]) => (columns?.includes(name) ?? true) === isSet));
      return {
        updateOne: { filter: { _id }, update: { $set: those(true), $setOnInsert: those(false) }, upsert: true },
      } as never;
    });
    if (writes.length > 0) await this.#parts.collections(table).bulkWrite(writes as never[], this.#within);
  }

  async update(table: Table, filter: Filter, changes: Changes): Promise<void> {
    const query = toQuery(table, filter);
    if (query) await this.#parts.collections(table).updateMany(query, toUpdate(changes), this.#within);
  }

  async remove(table: Table, filter: Filter): Promise<void> {
    const query = toQuery(table, filter);
    if (query) await this.#parts.collections(table).deleteMany(query, this.#within);
  }

  /** No write waits here. */
  async requireUnlocked(): Promise<void> {}

  async readReady({ application, topics }: RelayName, { afterRow, count, bytes }: UnsentQuery): Promise<Row[]> {
    const query = { application, due_at: null, _id: { $gt: afterRow }, ...(topics && { topic: { $in: topics } }) };
    const rows: Row[] = [];
    let read = 0;
    // A reply holds 16 MiB at most, so the cursor never fetches much more than is wanted.
    for await (const document of this.#parts
      .collections('outbox')
      .find(query, { ...this.#within, sort: { _id: 1 }, limit: count, batchSize: count })) {
      rows.push(toRow('outbox', UNSENT_COLUMNS, document));
      read += document.body.byteLength;
      if (read >= bytes) break;
    }
    const streams = [...new Set(rows.flatMap(({ stream }) => (stream as string | null) ?? []))];
    const earliest = await this.firsts('outbox', streams, { by: 'stream', orderBy: ['sequence'], column: 'sequence' });
    return rows.map((row) => ({
      ...row,
      waits: Number(earliest.get(String(row.stream))) < Number(row.sequence) ? 1 : null,
    }));
  }

  async forgetExpired(from: number, limit: number): Promise<Row[]> {
    const filter = { expires_at: { atLeast: from, atMost: (await this.now()) - 1 } };
    const columns = ['id', 'operation', 'created_at', 'expires_at'];
    for (let kept = 0; ; ) {
      const expired = await this.find('records', filter, { columns, orderBy: ['expires_at'], limit: limit + kept });
      const parked = await this.find(
        'parked',
        { record_id: { among: expired.map(({ id }) => String(id)) } },
        { columns: ['record_id'] },
      );
      const needed = new Set(parked.map(({ record_id }) => record_id));
      const free = expired.filter(({ id }) => !needed.has(id)).slice(0, limit);
      if (free.length < limit && expired.length === limit + kept) {
        kept = 2 * needed.size;
        continue;
      }
      await this.remove('records', { id: { among: free.map(({ id }) => String(id)) } });
      return free.map((row) => ({ ...row, records: 1 }));
    }
  }

  readRows(column: Column, gates: readonly Gate[]): Promise<Map<string, Position>> {
    return readDocuments(this.#parts.db, this.#within, column, gates);
  }

  lockRows(column: Column, gates: readonly Gate[]): Promise<Map<string, Position>> {
    return lockDocuments(this.#parts, this.#within, column, gates);
  }

  writeRows(column: Column, changes: readonly RowChange[]): Promise<boolean> {
    return writeDocuments(this.#parts.db, this.#within, column, changes);
  }

  /** A missing collection reads as empty, and only a value that is no number can fail by itself. */
  tryRows<T>(work: () => Promise<T>): Promise<T | undefined> {
    return work().catch((error: unknown) => (error instanceof SyntaxError ? undefined : Promise.reject(error)));
  }
}
