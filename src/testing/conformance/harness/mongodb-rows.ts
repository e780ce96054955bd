import type { ClientSession, Db } from 'mongodb';
import { NOT_NULL, type Row, type Rows } from './rows.js';

const within = (tx: unknown): { session?: ClientSession } => (tx ? { session: tx as ClientSession } : {});

const queryOf = (where: Row): Row =>
  Object.fromEntries(Object.entries(where).map(([name, value]) => [name, value === NOT_NULL ? { $ne: null } : value]));

export function mongodbRows(db: Db): Rows {
  const insert: Rows['insert'] = async (tx, table, row) =>
    void (await db.collection(table).insertOne({ _id: row.version, ...row } as Row, within(tx)));
  return {
    async create(table, _columns, uniqueIndexes = {}) {
      if (!(await db.listCollections({ name: table }).hasNext())) await db.createCollection(table);
      // No index for a key, as a careless schema would have it: only onceward keeps two first writers apart.
      for (const [name, on] of Object.entries(uniqueIndexes)) {
        await db
          .collection(table)
          .createIndex(Object.fromEntries(on.map((column) => [column, 1])), { name, unique: true });
      }
    },
    insert,
    // The machine's monotonic clock is the same in every process.
    append: (tx, entry) => insert(tx, 'ledger', { entry, position: process.hrtime.bigint() }),
    select: (tx, table, where = {}, orderBy) =>
      db
        .collection(table)
        .find(queryOf(where), { ...within(tx), projection: { _id: 0 }, ...(orderBy && { sort: orderBy }) })
        .toArray(),
    add: async (tx, table, where, $inc) =>
      void (await db.collection(table).updateMany(queryOf(where), { $inc }, within(tx))),
    remove: async (tx, table, where) => void (await db.collection(table).deleteMany(where, within(tx))),
    count: (table) => db.collection(table).countDocuments(),
    async extendLog(tx, table, id, text) {
      const log = { $ifNull: [{ $concat: ['$log', ' ', text] }, text] };
      await db.collection(table).updateOne({ id }, [{ $set: { log } }], { ...within(tx), upsert: true });
    },
    fail: (tx) => db.collection<{ _id: string }>('ledger').insertMany([{ _id: 'twice' }, { _id: 'twice' }], within(tx)),
  };
}
